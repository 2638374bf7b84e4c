add_proto_library(sc_keeper_proto attempt/keeper.proto)
target_link_libraries(sc_keeper_proto PUBLIC sc_job_proto)
add_proto_library(sc_pmix_proto pmix/pmix.proto)
add_proto_library(sc_sample_proto core/sample.proto)
target_link_libraries(sc_sample_proto PUBLIC sc_proto)

# The cores are two libraries, so that the keeper does not link the node's.
add_library(sc_keeper_core STATIC)
add_sources(sc_keeper_core core/image_steps.cpp core/keeper_core.cpp core/lease.cpp core/pace_core.cpp core/progress_core.cpp
  core/readiness_core.cpp core/role_launch.cpp core/seat_steps.cpp core/start_round.cpp)
target_link_libraries(sc_keeper_core PUBLIC sc_frames sc_keeper_proto sc_proto)

add_library(sc_node_core STATIC)
add_sources(sc_node_core core/*.cpp core/*/*.cpp)
target_link_libraries(sc_node_core PUBLIC sc_keeper_core sc_sample_proto)

add_library(sc_attempt STATIC)
add_sources(sc_attempt attempt/*.cpp)
target_link_libraries(sc_attempt PUBLIC sc_frames sc_keeper_proto PRIVATE PkgConfig::zstd)

# Each program below is a main file and a library, which the unit tests link too.
add_library(sc_fence_queue STATIC pmix/fence_queue.cpp)
target_link_libraries(sc_fence_queue PUBLIC sc_frames sc_pmix_proto)

add_executable(scpmix)
add_sources(scpmix pmix/*.cpp)
target_link_libraries(scpmix PRIVATE sc_fence_queue PkgConfig::pmix)

add_library(sc_container STATIC)
add_sources(sc_container container/docker_arguments.cpp container/gpus.cpp)
target_link_libraries(sc_container PUBLIC sc_base)

add_executable(scdocker)
add_sources(scdocker container/container_host.cpp container/docker_*.cpp container/images.cpp)
target_link_libraries(scdocker PRIVATE sc_container sc_attempt)

# The keeper and scentry share this code, which runs among the ranks' own processes.
add_library(sc_inside STATIC)
add_sources(sc_inside inside/*.cpp)
target_compile_options(sc_inside PRIVATE -fno-sanitize=all)

add_executable(scstack)
add_sources(scstack stack/*.cpp)
target_link_libraries(scstack PRIVATE sc_attempt sc_stacks_proto nlohmann_json::nlohmann_json PkgConfig::libdw)

# scentry is static, because it runs in any image, whatever libraries that has.
add_executable(scentry)
add_sources(scentry container/entry_*.cpp)
target_compile_options(scentry PRIVATE -fno-sanitize=all)
target_link_options(scentry PRIVATE -static -fno-sanitize=all)
target_link_libraries(scentry PRIVATE sc_inside)

add_executable(schardware hardware/main.cpp)
target_link_libraries(schardware PRIVATE sc_hardware)
add_library(sc_hardware STATIC)
add_sources(sc_hardware hardware/*.cpp)
target_link_libraries(sc_hardware PUBLIC sc_frames sc_sample_proto PRIVATE PkgConfig::hwloc ${CMAKE_DL_LIBS})

add_executable(scready ready/main.cpp)
target_link_libraries(scready PRIVATE sc_base PkgConfig::libcurl)

add_executable(sckeeper keeper/main.cpp)
target_link_libraries(sckeeper PRIVATE sc_keeper)
# A spare keeper then binds its symbols while it waits, and not while a job starts.
target_link_options(sckeeper PRIVATE -Wl,-z,now)

add_library(sc_keeper STATIC)
add_sources(sc_keeper keeper/*.cpp keeper/*/*.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
embed_files(sc_keeper scored/keeper/warm/warm_link.hpp warm_hook_files ${CMAKE_CURRENT_SOURCE_DIR}/keeper/warm/warm_hook.py)
target_link_libraries(sc_keeper PUBLIC sc_attempt sc_container sc_inside sc_keeper_core sc_pattern sc_pmix_proto)
target_link_libraries(sc_keeper PRIVATE PkgConfig::libelf)
set_source_files_properties(keeper/launch/open_mpi_settings.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_PMIX_VERSION=\"${pmix_VERSION}\"")

add_executable(sccopy copier/main.cpp)
target_link_libraries(sccopy PRIVATE sc_copier)

add_library(sc_copier STATIC)
add_sources(sc_copier copier/*.cpp)
target_link_libraries(sc_copier PUBLIC sc_attempt sc_copy sc_node_core)

add_executable(scored main.cpp)
target_link_libraries(scored PRIVATE sc_node)

add_library(sc_node STATIC)
add_sources(sc_node *.cpp copies/*.cpp links/*.cpp output/*.cpp supervisor/*.cpp)
target_link_libraries(sc_node PUBLIC sc_attempt sc_comm sc_copy sc_daemon sc_node_core
  PRIVATE PkgConfig::libibverbs PkgConfig::libmnl)
