# The benchmarks that scripts/bench runs.
add_executable(peers_bench)
add_sources(peers_bench peers_bench.cpp peers/*.cpp)
target_link_libraries(peers_bench PRIVATE sc_harness)
target_compile_definitions(peers_bench PRIVATE SCOREWATCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(limits_bench limits_bench.cpp)
target_link_libraries(limits_bench PRIVATE sc_harness)

add_executable(queue_bench queue_bench.cpp)
target_link_libraries(queue_bench PRIVATE sc_harness)

add_executable(fabric_bench fabric_bench.cpp)
target_link_libraries(fabric_bench PRIVATE sc_topo)

add_executable(subscribers_bench subscribers_bench.cpp)
target_link_libraries(subscribers_bench PRIVATE sc_harness)
# This program reads for thousands of subscribers, so it is optimized lest it become the bottleneck.
target_compile_options(subscribers_bench PRIVATE -O2)

add_executable(false_alarm_bench false_alarm_bench.cpp)
target_link_libraries(false_alarm_bench PRIVATE sc_harness)

add_executable(takeover_bench takeover_bench.cpp)
target_link_libraries(takeover_bench PRIVATE sc_harness)

add_executable(folders_bench folders_bench.cpp)
target_link_libraries(folders_bench PRIVATE sc_harness)

add_executable(stack_bench stack_bench.cpp)
target_link_libraries(stack_bench PRIVATE sc_harness)
target_compile_definitions(stack_bench PRIVATE SCOREWATCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
