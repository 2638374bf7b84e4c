# The hostfile reader is a library of its own, so that its fuzz target needs nothing else of score.
add_library(sc_hosts STATIC hosts/hosts.cpp)
target_link_libraries(sc_hosts PUBLIC sc_base)

add_executable(scignore ignore/main.cpp)
target_link_libraries(scignore PRIVATE sc_base PkgConfig::libgit2)

add_executable(score main.cpp command_line.cpp fabric/command_line.cpp)
target_link_libraries(score PRIVATE sc_score CLI11::CLI11)
# CLI11 is slow to compile at -O2. At -O0 it delays every job, since the linker then picks these files'
# unoptimized copies of the standard library's inline functions.
set_source_files_properties(command_line.cpp fabric/command_line.cpp PROPERTIES
  COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

# The unit tests link this library too.
add_library(sc_score STATIC)
add_sources(sc_score *.cpp */*.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
file(GLOB units CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/conf/systemd/*)
embed_files(sc_score score/setup/unit_templates.hpp unit_templates ${units})
target_link_libraries(sc_score PUBLIC sc_comm sc_config sc_copy sc_hosts sc_inspect_proto sc_pattern sc_stacks_proto sc_topo
  nlohmann_json::nlohmann_json
  PRIVATE tomlplusplus::tomlplusplus ${ncurses_library} ${tinfo_library})
