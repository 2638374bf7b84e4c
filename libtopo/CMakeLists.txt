add_library(sc_topo STATIC)
add_sources(sc_topo *.cpp */*.cpp)
target_link_libraries(sc_topo PUBLIC sc_base PRIVATE nlohmann_json::nlohmann_json ${yaml_target} PkgConfig::utf8proc)
