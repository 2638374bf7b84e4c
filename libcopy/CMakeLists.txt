add_proto_library(sc_manifest_proto manifest.proto)

add_library(sc_copy STATIC)
add_sources(sc_copy *.cpp)
target_link_libraries(sc_copy PUBLIC sc_comm sc_manifest_proto PRIVATE PkgConfig::zstd)
