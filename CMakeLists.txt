cmake_minimum_required(VERSION 3.16)
project(whystall VERSION 0.2.0 LANGUAGES C)

option(WHYSTALL_TESTS "Build the tests" OFF)
option(WHYSTALL_STATIC "Make programs that need no shared library" OFF)
option(WHYSTALL_OPTIONAL "The default for each optional dependency" ON)
option(WHYSTALL_STRICT "Make warnings errors" OFF)
option(WHYSTALL_SANITIZE "Build with ASan and UBSan" OFF)
option(WHYSTALL_FUZZ "Build the libFuzzer targets, with clang; needs WHYSTALL_TESTS" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE WS_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra)
if(WHYSTALL_STRICT)
    add_compile_options(-Werror)
endif()
if(WHYSTALL_SANITIZE)
    add_compile_definitions(WS_SANITIZE)
    add_compile_options(-O1 -fsanitize=address,undefined,float-cast-overflow
        -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined,float-cast-overflow)
endif()
if(WHYSTALL_FUZZ)
    # Tracing comparisons costs most of the time, and pays only in the readers.
    add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
    file(GLOB_RECURSE readers src/source/perfstat/*.c src/source/perfdata/*.c src/source/saved/*.c
         src/catalog/spelling.c src/source/valgrind/process.c)
    set_source_files_properties(${readers} PROPERTIES COMPILE_OPTIONS -fsanitize-coverage=trace-cmp)
endif()
set(source_warnings -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings
    -Wcast-qual -Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough)

if(WHYSTALL_STATIC)
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
    add_link_options(-static)
endif()

find_path(JANSSON_INCLUDE jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(NOT JANSSON_INCLUDE OR NOT JANSSON_LIBRARY)
    message(FATAL_ERROR "Jansson is missing; install libjansson-dev")
endif()

file(GLOB_RECURSE core_files CONFIGURE_DEPENDS cores/*.core cores/*.names glossary/*.words)
add_custom_command(OUTPUT embedded_cores.c
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -DOUTPUT=embedded_cores.c
        -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    DEPENDS ${core_files} cmake/embed.cmake
    VERBATIM)

file(GLOB page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
add_custom_command(OUTPUT embedded_page.c
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -DOUTPUT=embedded_page.c
        -P "${PROJECT_SOURCE_DIR}/cmake/embed-page.cmake"
    DEPENDS ${page_files} cmake/embed-page.cmake
    VERBATIM)

# All but main(), so that the tests can put a fake kernel under the same program.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "src/cli/main\\.c$")
add_library(whystall_internal STATIC ${sources} "${PROJECT_BINARY_DIR}/embedded_cores.c"
    "${PROJECT_BINARY_DIR}/embedded_page.c")
# libwhystall is cut out of it.
set_target_properties(whystall_internal PROPERTIES POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden)
target_compile_options(whystall_internal PRIVATE -ffunction-sections -fdata-sections)
target_include_directories(whystall_internal PUBLIC src include)
target_include_directories(whystall_internal SYSTEM PUBLIC "${JANSSON_INCLUDE}")
target_link_libraries(whystall_internal PUBLIC "${JANSSON_LIBRARY}" m)
target_compile_options(whystall_internal PRIVATE ${source_warnings})

include(cmake/libraries.cmake)
include(cmake/library.cmake)

add_executable(whystall src/cli/main.c)
target_link_libraries(whystall PRIVATE whystall_internal)
target_compile_options(whystall PRIVATE ${source_warnings})

add_subdirectory(tracer)
include(cmake/install.cmake)

# A sanitizer would change their bottlenecks, and cannot run under --per-thread's ptrace.
function(add_workload name source)
    add_executable(${name} ${source})
    target_compile_options(${name} PRIVATE ${source_warnings} -O2 -g -fno-sanitize=all)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
    target_link_libraries(${name} PRIVATE pthread)
endfunction()

add_workload(workloads tests/programs/workloads.c)
foreach(name cache-misses code-footprint divide-chain false-sharing mispredictions)
    add_workload(${name} examples/${name}.c)
    add_workload(${name}-fixed examples/${name}.c)
    target_compile_definitions(${name}-fixed PRIVATE FIXED)
    set_target_properties(${name} ${name}-fixed PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples)
endforeach()

# Those that use the library keep the sanitizers, which its code needs.
function(add_marked name source library)
    add_executable(${name} ${source})
    target_compile_options(${name} PRIVATE ${source_warnings} -O2 -g)
    target_link_libraries(${name} PRIVATE ${library} pthread)
endfunction()

add_marked(marked tests/programs/marked.c whystall_static)
add_marked(regions examples/regions.c whystall_static)
set_target_properties(regions PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples)
if(TARGET whystall_shared)
    add_marked(markers bench/markers.c whystall_shared)
endif()

add_subdirectory(bench/simulator)

add_executable(calls bench/calls.c)
target_compile_options(calls PRIVATE ${source_warnings} -O2 -fno-sanitize=all
    -fno-omit-frame-pointer -fno-optimize-sibling-calls)
target_link_options(calls PRIVATE -fno-sanitize=all)
target_link_libraries(calls PRIVATE pthread)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    add_subdirectory(tests/arm)
endif()

if(WHYSTALL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
