find_library(CMOCKA_LIBRARY cmocka)
find_library(PFM_LIBRARY pfm)
if(NOT CMOCKA_LIBRARY OR NOT PFM_LIBRARY)
    message(FATAL_ERROR "The tests need libcmocka-dev and libpfm4-dev")
endif()

file(GLOB fake_sources CONFIGURE_DEPENDS fake/*.c)
list(FILTER fake_sources EXCLUDE REGEX "fake/main\\.c$")
add_library(fake_kernel STATIC ${fake_sources})
target_include_directories(fake_kernel PUBLIC .)
target_link_libraries(fake_kernel PUBLIC whystall_internal)

add_executable(whystall-fake fake/main.c)
target_link_libraries(whystall-fake PRIVATE fake_kernel)

file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(source IN LISTS tools)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE whystall_internal "${PFM_LIBRARY}")
endforeach()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE fake_kernel "${CMOCKA_LIBRARY}")
    add_test(NAME ${name} COMMAND ${name})
endforeach()

add_library(fuzz_targets OBJECT fuzz/wrapped.c fuzz/kernels.c fuzz/run.c fuzz/targets.c
    fuzz/windows.c fuzz/overrides.c)
target_link_libraries(fuzz_targets PUBLIC fake_kernel)
foreach(name open fopen stat fsync ws_suggestion_offer ws_host_calibration ws_window_taker_init
        ws_copy_process_start ws_copy_process_stop ws_handoff_wait ws_handoff_now
        ws_background_start ws_background_sleep ws_usable_cpus ws_threads_create ws_threads_choose
        ws_pauser_create ws_pauser_settle ws_pause_is_denied ws_pause
        ws_region_shm_read fake_read_file)
    target_link_options(fuzz_targets PUBLIC LINKER:--wrap=${name})
endforeach()
add_executable(replay fuzz/replay.c)
target_link_libraries(replay PRIVATE fuzz_targets)
if(WHYSTALL_FUZZ)
    add_executable(fuzz fuzz/libfuzzer.c fuzz/mutate.c)
    target_link_libraries(fuzz PRIVATE fuzz_targets)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()

add_workload(stages programs/stages.c)
add_marked(stages-marked programs/stages.c whystall_static)
target_compile_options(stages-marked PRIVATE -DMARKED -fno-sanitize=all)
