# The fault campaign, which injects random faults into a cluster of real daemons.
add_executable(campaign faults.cpp main.cpp)
target_link_libraries(campaign PRIVATE sc_harness)

add_test(NAME campaign COMMAND campaign 1 40)
add_test(NAME campaign_with_standbys COMMAND campaign 1 25 3)
set_tests_properties(campaign campaign_with_standbys PROPERTIES LABELS cluster SKIP_RETURN_CODE 77 TIMEOUT 600)
