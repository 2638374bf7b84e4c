# The tests that run real processes in network namespaces, and their harness.
add_library(sc_harness STATIC)
add_sources(sc_harness harness/*.cpp)
target_link_libraries(sc_harness PUBLIC sc_base PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(sc_harness PRIVATE
  SCOREWATCH_BIN_DIR="${PROJECT_BINARY_DIR}/bin" SCOREWATCH_PROGRAMS_DIR="${test_programs_dir}"
  SCOREWATCH_DOCKER_DIR="${PROJECT_SOURCE_DIR}/build/docker")
add_dependencies(sc_harness test_programs)

add_executable(cluster_tests)
add_sources(cluster_tests *.cpp */*_test.cpp)
target_link_libraries(cluster_tests PRIVATE sc_attempt sc_harness sc_topo GTest::gmock)
target_compile_definitions(cluster_tests PRIVATE
  SCOREWATCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SCOREWATCH_BUILD_DIR="${PROJECT_BINARY_DIR}"
  SCOREWATCH_SAMPLES_DIR="${PROJECT_SOURCE_DIR}/../shared/samples" SCOREWATCH_STORES_DIR="${PROJECT_SOURCE_DIR}/tests/stores"
  SCOREWATCH_PROMTOOL="${PROJECT_SOURCE_DIR}/build/promtool" SCOREWATCH_PODMAN_DIR="${PROJECT_SOURCE_DIR}/build/podman")
gtest_discover_tests(cluster_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS cluster TIMEOUT 240)
