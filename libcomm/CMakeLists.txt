# The keeper links only the first two, which need neither Asio nor OpenSSL.
add_proto_library(sc_job_proto proto/job.proto)
add_library(sc_frames STATIC proto/frame.cpp)
add_sources(sc_frames job/*.cpp)
target_link_libraries(sc_frames PUBLIC sc_base sc_job_proto)

add_proto_library(sc_proto proto/client.proto proto/hello.proto proto/node.proto proto/status.proto)
target_link_libraries(sc_proto PUBLIC sc_job_proto)

add_proto_library(sc_inspect_proto proto/inspect.proto)

add_library(sc_comm STATIC)
add_sources(sc_comm */*.cpp)
set_source_files_properties(loop/asio.cpp tcp/host_silence.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(sc_comm PRIVATE BOOST_ASIO_SEPARATE_COMPILATION BOOST_ASIO_NO_DEPRECATED)
target_link_libraries(sc_comm PUBLIC sc_frames sc_proto
  PRIVATE Boost::headers OpenSSL::SSL nlohmann_json::nlohmann_json PkgConfig::rdma)
if(SCOREWATCH_SANITIZE STREQUAL thread)
  # Asio has fences that TSan cannot follow, beside the mutexes that it can.
  target_compile_options(sc_comm PRIVATE -Wno-tsan)
endif()
