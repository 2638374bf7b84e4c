file(GLOB_RECURSE topo_sources CONFIGURE_DEPENDS *.cpp)
add_library(sc_topo STATIC ${topo_sources})
target_link_libraries(sc_topo PUBLIC sc_base PRIVATE nlohmann_json::nlohmann_json ${yaml_target})
