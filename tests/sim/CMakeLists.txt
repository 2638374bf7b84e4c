# This is the virtual cluster, on which both the simulator and the scripted tests in tests/unit/scwatch run.
add_library(sc_cluster_model STATIC)
add_sources(sc_cluster_model model/*.cpp)
target_link_libraries(sc_cluster_model PUBLIC sc_node_core sc_watch_core)

add_executable(simulate)
add_sources(simulate *.cpp)
target_link_libraries(simulate PRIVATE sc_cluster_model)

add_test(NAME simulate COMMAND simulate 1 90)
set_tests_properties(simulate PROPERTIES LABELS sim TIMEOUT 600)
