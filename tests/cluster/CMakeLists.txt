file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(sc_harness STATIC ${harness_sources})
target_link_libraries(sc_harness PUBLIC sc_base PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(harness/sandbox.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_BIN_DIR=\"${PROJECT_BINARY_DIR}/bin\";SCOREWATCH_PROGRAMS_DIR=\"${test_programs_dir}\"")
set_source_files_properties(harness/docker.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_DOCKER_DIR=\"${PROJECT_SOURCE_DIR}/build/docker\"")
add_dependencies(sc_harness test_programs)

file(GLOB cluster_sources CONFIGURE_DEPENDS *.cpp)
add_executable(cluster_tests ${cluster_sources})
target_link_libraries(cluster_tests PRIVATE sc_harness sc_topo GTest::gmock)
gtest_discover_tests(cluster_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS cluster TIMEOUT 240)
set_source_files_properties(fabric_commands_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_SAMPLES_DIR=\"${PROJECT_SOURCE_DIR}/../shared/samples\"")
set_source_files_properties(monitoring_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SCOREWATCH_PROMTOOL=\"${PROJECT_SOURCE_DIR}/build/promtool\"")
set_source_files_properties(podman_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_PODMAN_DIR=\"${PROJECT_SOURCE_DIR}/build/podman\"")
set_source_files_properties(store_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_STORES_DIR=\"${PROJECT_SOURCE_DIR}/tests/stores\"")
set_source_files_properties(install_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SCOREWATCH_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
set_source_files_properties(ssh_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
