# What is installed, and `product`, the target that builds only that. Nothing holds the prefix, so
# it can be chosen late and the tree can be moved.
include(CMakePackageConfigHelpers)
set(WHYSTALL_LIBDIR lib CACHE STRING "The directory for libraries, below the prefix")

add_custom_target(product)
add_dependencies(product whystall ${libraries})
install(TARGETS whystall DESTINATION bin)
if(TARGET whystall-tracer)
    add_dependencies(product whystall-tracer)
    install(TARGETS whystall-tracer DESTINATION libexec/whystall)
    install(FILES /usr/share/common-licenses/GPL-2 DESTINATION share/doc/whystall OPTIONAL)
endif()

install(TARGETS ${libraries} EXPORT whystall DESTINATION ${WHYSTALL_LIBDIR})
install(FILES include/whystall.h DESTINATION include)
install(EXPORT whystall NAMESPACE whystall:: FILE whystall-config.cmake
    DESTINATION ${WHYSTALL_LIBDIR}/cmake/whystall)
write_basic_package_version_file(whystall-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/whystall-config-version.cmake"
    DESTINATION ${WHYSTALL_LIBDIR}/cmake/whystall)
string(REGEX REPLACE "[^/]+" ".." prefix_from_pkgconfig "${WHYSTALL_LIBDIR}/pkgconfig")
configure_file(packaging/whystall.pc.in whystall.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/whystall.pc" DESTINATION ${WHYSTALL_LIBDIR}/pkgconfig)

# The program writes its own page, so it must run here.
if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT whystall.1
        COMMAND "${CMAKE_COMMAND}" -DPROGRAM=$<TARGET_FILE:whystall> -DVERSION=${PROJECT_VERSION}
            "-DTEMPLATE=${PROJECT_SOURCE_DIR}/packaging/whystall.1.in" -DOUTPUT=whystall.1
            -P "${PROJECT_SOURCE_DIR}/cmake/manual.cmake"
        DEPENDS whystall packaging/whystall.1.in cmake/manual.cmake
        VERBATIM)
    add_custom_target(manual ALL DEPENDS whystall.1)
    add_dependencies(product manual)
    install(FILES "${PROJECT_BINARY_DIR}/whystall.1" DESTINATION share/man/man1)
endif()

install(FILES packaging/completions/whystall.bash DESTINATION share/bash-completion/completions
    RENAME whystall)
install(FILES packaging/completions/_whystall DESTINATION share/zsh/site-functions)
install(FILES packaging/completions/whystall.fish DESTINATION share/fish/vendor_completions.d)

file(READ packaging/copyright notice)
file(READ LICENSE licence)
file(WRITE "${PROJECT_BINARY_DIR}/copyright" "${notice}${licence}")
install(FILES README.md CHANGELOG.md "${PROJECT_BINARY_DIR}/copyright" DESTINATION share/doc/whystall)
install(DIRECTORY docs DESTINATION share/doc/whystall)
# Not in share/doc, which small container images drop.
install(DIRECTORY examples DESTINATION share/whystall)
