file(GLOB lab_harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(sc_lab_harness STATIC ${lab_harness_sources})
target_link_libraries(sc_lab_harness PUBLIC sc_harness)
set_source_files_properties(harness/qemu.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_LAB_DIR=\"${PROJECT_SOURCE_DIR}/build/lab\"")

add_executable(lab_ring lab_ring.cpp)
target_link_libraries(lab_ring PRIVATE sc_lab_harness)

file(GLOB lab_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(lab_tests main.cpp fixture.cpp ../cluster/fixture.cpp ${lab_sources})
target_link_libraries(lab_tests PRIVATE sc_lab_harness GTest::gmock ${yaml_target})

# One test to CTest, so that the ring boots once. Three emulated guests leave no CPU for another test.
add_test(NAME lab COMMAND lab_tests)
set_tests_properties(lab PROPERTIES LABELS lab RUN_SERIAL ON SKIP_RETURN_CODE 77 TIMEOUT 2400)
