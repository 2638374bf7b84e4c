add_executable(simulate)
add_sources(simulate *.cpp)
target_link_libraries(simulate PRIVATE sc_keeper_core sc_node_core sc_watch_core)

add_test(NAME simulate COMMAND simulate 1 300)
set_tests_properties(simulate PROPERTIES LABELS sim TIMEOUT 600)
