# The watcher's core needs this, and links nothing that does I/O.
add_library(sc_views STATIC job/rank_names.cpp proto/arrays.cpp)
target_link_libraries(sc_views PUBLIC sc_base sc_proto)

# The keeper links only the next two libraries, which need neither Asio nor OpenSSL.
add_proto_library(sc_job_proto proto/copies.proto proto/job.proto)
add_library(sc_frames STATIC proto/frame.cpp)
add_sources(sc_frames job/*.cpp)
target_link_libraries(sc_frames PUBLIC sc_base sc_job_proto)

add_proto_library(sc_proto proto/client.proto proto/hardware.proto proto/hello.proto proto/node.proto proto/status.proto)
target_link_libraries(sc_proto PUBLIC sc_job_proto)

add_proto_library(sc_inspect_proto proto/inspect.proto)
add_proto_library(sc_stacks_proto proto/stacks.proto)

# Only the daemons link this, through sc_daemon, because loading libsystemd would slow every start of `score`.
add_library(sc_systemd STATIC loop/service_manager.cpp)
target_link_libraries(sc_systemd PRIVATE sc_comm PkgConfig::libsystemd)
target_link_libraries(sc_daemon INTERFACE sc_systemd)

add_library(sc_comm STATIC)
add_sources(sc_comm */*.cpp)
set_source_files_properties(loop/asio.cpp tcp/host_silence.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(sc_comm PRIVATE BOOST_ASIO_SEPARATE_COMPILATION BOOST_ASIO_NO_DEPRECATED)
target_link_libraries(sc_comm PUBLIC sc_views sc_frames sc_proto
  PRIVATE sc_config Boost::headers OpenSSL::SSL nlohmann_json::nlohmann_json PkgConfig::rdma)
if(SCOREWATCH_SANITIZE STREQUAL thread)
  # GCC warns that TSan cannot follow Asio's memory fences. TSan does follow the mutexes that Asio also uses.
  target_compile_options(sc_comm PRIVATE -Wno-tsan)
endif()
