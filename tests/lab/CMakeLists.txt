# The tests that run on QEMU guests with Soft-RoCE. README.md describes them.
add_library(sc_lab_harness STATIC)
add_sources(sc_lab_harness harness/*.cpp)
target_link_libraries(sc_lab_harness PUBLIC sc_harness)
target_compile_definitions(sc_lab_harness PRIVATE SCOREWATCH_LAB_DIR="${PROJECT_SOURCE_DIR}/build/lab")

add_executable(lab_ring lab_ring.cpp)
target_link_libraries(lab_ring PRIVATE sc_lab_harness)

add_executable(lab_tests ../cluster/fixture.cpp)
add_sources(lab_tests *.cpp)
target_link_libraries(lab_tests PRIVATE sc_lab_harness GTest::gmock ${yaml_target})
target_compile_definitions(lab_tests PRIVATE SCOREWATCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# CTest sees them as one test, so that the ring boots only once. It runs alone, since three emulated guests take all the
# CPU.
add_test(NAME lab COMMAND lab_tests)
set_tests_properties(lab PROPERTIES LABELS lab RUN_SERIAL ON SKIP_RETURN_CODE 77 TIMEOUT 2400)
