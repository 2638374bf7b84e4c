add_proto_library(sc_keeper_proto keeper/keeper.proto)
target_link_libraries(sc_keeper_proto PUBLIC sc_job_proto)

add_library(sc_keeper_core STATIC core/keeper_core.cpp core/progress_core.cpp)
target_link_libraries(sc_keeper_core PUBLIC sc_base sc_keeper_proto)

add_library(sc_node_core STATIC)
add_remaining_sources(sc_node_core core/*.cpp)
target_link_libraries(sc_node_core PUBLIC sc_base sc_keeper_proto sc_proto)

add_library(sc_links STATIC
  links/link_monitor.cpp links/manager_monitor.cpp links/netlink_events.cpp links/sysfs_ports.cpp
  links/verbs_events.cpp)
target_link_libraries(sc_links PUBLIC sc_comm sc_daemon sc_node_core PRIVATE PkgConfig::libibverbs PkgConfig::libmnl)

add_proto_library(sc_pmix_proto pmix/pmix.proto)

add_library(sc_pmi STATIC pmix/fence_queue.cpp)
add_remaining_sources(sc_pmi pmi/*.cpp)
target_link_libraries(sc_pmi PUBLIC sc_frames sc_pmix_proto)
set_source_files_properties(pmi/open_mpi_settings.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCOREWATCH_PMIX_VERSION=\"${pmix_VERSION}\"")

add_executable(scpmix)
add_remaining_sources(scpmix pmix/*.cpp)
target_link_libraries(scpmix PRIVATE sc_pmi PkgConfig::pmix)

# The parts of the keeper that scored or the tests also use.
add_library(sc_keeper_io STATIC
  keeper/attempt_files.cpp keeper/cgroup_support.cpp keeper/containment.cpp keeper/message_socket.cpp
  keeper/mpich_files.cpp keeper/rank_limits.cpp keeper/spool.cpp old_output.cpp)
target_link_libraries(sc_keeper_io PUBLIC sc_frames sc_keeper_proto PRIVATE PkgConfig::zstd)

add_library(sc_container STATIC container/docker_arguments.cpp container/gpus.cpp)
target_link_libraries(sc_container PUBLIC sc_base)

add_executable(scdocker container/container_host.cpp container/docker_main.cpp)
target_link_libraries(scdocker PRIVATE sc_container sc_keeper_io)

# It runs in any image, whatever libraries that has.
add_executable(scentry container/entry_main.cpp container/entry_surroundings.cpp)
target_compile_options(scentry PRIVATE -fno-sanitize=all)
target_link_options(scentry PRIVATE -static -fno-sanitize=all)

add_executable(sckeeper)
add_dependencies(sckeeper scdocker scentry)
add_remaining_sources(sckeeper keeper/*.cpp)
target_link_libraries(sckeeper PRIVATE sc_container sc_keeper_core sc_keeper_io sc_pattern sc_pmi)

add_executable(scored)
add_remaining_sources(scored *.cpp)
target_link_libraries(scored PRIVATE sc_comm sc_daemon sc_keeper_io sc_links sc_node_core)
