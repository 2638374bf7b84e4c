add_executable(transport_conformance)
add_sources(transport_conformance *.cpp)
target_link_libraries(transport_conformance PRIVATE sc_comm GTest::gtest)

# With no arguments it serves itself, over TCP on loopback. The lab runs it over RDMA.
add_test(NAME transport_conformance COMMAND transport_conformance)
set_tests_properties(transport_conformance PROPERTIES LABELS unit TIMEOUT 240)
