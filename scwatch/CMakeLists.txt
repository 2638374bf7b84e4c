add_proto_library(sc_records_proto core/state/records.proto core/state/election.proto)
target_link_libraries(sc_records_proto PUBLIC sc_proto)

add_library(sc_watch_core STATIC)
add_sources(sc_watch_core core/*.cpp core/*/*.cpp)
target_link_libraries(sc_watch_core PUBLIC sc_views sc_config sc_frames sc_records_proto)

add_library(sc_store STATIC)
add_sources(sc_store store/*.cpp)
target_link_libraries(sc_store PUBLIC sc_comm sc_records_proto PRIVATE sc_daemon ${sqlite_target})

add_proto_library(sc_entries_proto etcd/entries.proto)

add_library(sc_etcd STATIC)
add_sources(sc_etcd etcd/*.cpp member/*.cpp)
set_source_files_properties(etcd/http_race.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(sc_etcd PRIVATE BOOST_ASIO_SEPARATE_COMPILATION BOOST_ASIO_NO_DEPRECATED)
target_link_libraries(sc_etcd PUBLIC sc_store sc_watch_core sc_entries_proto
  PRIVATE sc_daemon Boost::headers OpenSSL::SSL nlohmann_json::nlohmann_json ${sqlite_target})
if(SCOREWATCH_SANITIZE STREQUAL thread)
  # libcomm/CMakeLists.txt gives the reason.
  target_compile_options(sc_etcd PRIVATE -Wno-tsan)
endif()

add_executable(scwatch)
add_sources(scwatch *.cpp)
target_link_libraries(scwatch PRIVATE sc_comm sc_daemon sc_etcd)
# This is SCore's name for the watcher.
add_custom_command(TARGET scwatch POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink scwatch $<TARGET_FILE_DIR:scwatch>/sc_watch)
