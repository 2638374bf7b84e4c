add_library(sc_survey STATIC)
add_sources(sc_survey */*.cpp)
target_link_libraries(sc_survey PUBLIC sc_topo PRIVATE PkgConfig::ibmanagement PkgConfig::rdma)
target_link_libraries(sc_survey PRIVATE sc_frames sc_inspect_proto)

add_executable(scfabric main.cpp)
target_link_libraries(scfabric PRIVATE sc_survey)
