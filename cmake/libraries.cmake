# The libraries that are loaded on first use; only a static program links them (src/base/library.h).
# libelf and YAJL are required. Any other is used if its header is found, and defines WS_HAVE_<NAME>.

# optional_library(NAME HEADER "purpose" LIBRARY...)
function(optional_library name header purpose)
    option(WHYSTALL_${name} "${purpose}" ${WHYSTALL_OPTIONAL})
    find_path(${name}_INCLUDE ${header})
    if(NOT WHYSTALL_${name} OR NOT ${name}_INCLUDE)
        return()
    endif()
    target_compile_definitions(whystall_internal PUBLIC WS_HAVE_${name})
    if(WHYSTALL_STATIC)
        target_link_libraries(whystall_internal PUBLIC ${ARGN})
    endif()
endfunction()

if(WHYSTALL_STATIC)
    target_compile_definitions(whystall_internal PUBLIC WS_STATIC)
else()
    target_link_libraries(whystall_internal PUBLIC ${CMAKE_DL_LIBS})
endif()

# It must be unloaded between cores, which a static program cannot do.
if(NOT WHYSTALL_STATIC)
    optional_library(LIBPFM perfmon/pfmlib.h "Look up other events in libpfm4")
endif()
# It needs libcurl and all that that needs, which is too much to link.
if(NOT WHYSTALL_STATIC)
    optional_library(DEBUGINFOD elfutils/debuginfod.h "Fetch symbols with --debuginfod")
endif()
# Debian has no static build of it, and zlib does the same work.
if(NOT WHYSTALL_STATIC)
    optional_library(ISAL isa-l/igzip_lib.h "Inflate compressed DWARF faster")
endif()
optional_library(ZSTD zstd.h "Read compressed recordings" zstd)
optional_library(ZLIB zlib.h "Write pprof profiles" z)
optional_library(LIBDW elfutils/libdw.h "Read source lines and unwind by DWARF" dw)
optional_library(LZMA lzma.h "Read the symbols in .gnu_debugdata" lzma)
optional_library(CAPSTONE capstone/capstone.h "Disassemble arm64 instructions" capstone)

find_path(LIBELF_INCLUDE gelf.h)
if(NOT LIBELF_INCLUDE)
    message(FATAL_ERROR "libelf is missing; install libelf-dev")
endif()
find_path(YAJL_INCLUDE yajl/yajl_parse.h)
if(NOT YAJL_INCLUDE)
    message(FATAL_ERROR "YAJL is missing; install libyajl-dev")
endif()
if(WHYSTALL_STATIC)
    target_link_libraries(whystall_internal PUBLIC yajl_s)
    # libelf decompresses sections with zlib and, from elfutils 0.189, with zstd.
    find_library(ZSTD_LIBRARY zstd)
    target_link_libraries(whystall_internal PUBLIC elf z $<$<BOOL:${ZSTD_LIBRARY}>:zstd>)
endif()

# Zydis changes its file's name with each minor version, and Debian has no static build of it.
find_library(ZYDIS_LIBRARY Zydis)
find_path(ZYDIS_INCLUDE Zydis/Disassembler.h)
if(ZYDIS_LIBRARY AND ZYDIS_INCLUDE AND (NOT WHYSTALL_STATIC OR ZYDIS_LIBRARY MATCHES "\\.a$"))
    optional_library(ZYDIS Zydis/Disassembler.h "Decode x86 instructions" Zydis Zycore)
    get_filename_component(zydis_file "${ZYDIS_LIBRARY}" REALPATH)
    string(REGEX MATCH "libZydis\\.so(\\.[0-9]+\\.[0-9]+)?" zydis_file "${zydis_file}")
    string(REPLACE "libZydis.so." "libzydis" zydis_package "${zydis_file}")
    target_compile_definitions(whystall_internal PRIVATE "WS_ZYDIS_FILE=\"${zydis_file}\""
        "WS_ZYDIS_PACKAGE=\"${zydis_package}\"")
endif()

# libiberty is only ever static, so it is always linked.
optional_library(LIBIBERTY libiberty/demangle.h "Demangle C++ and Rust names" iberty)
if(WHYSTALL_LIBIBERTY AND LIBIBERTY_INCLUDE AND NOT WHYSTALL_STATIC)
    target_link_libraries(whystall_internal PUBLIC iberty)
endif()

find_package(Threads REQUIRED)
target_link_libraries(whystall_internal PUBLIC Threads::Threads)
