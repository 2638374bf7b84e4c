add_subdirectory(web)

# The unit tests link this library too.
add_library(sc_bcast STATIC)
add_sources(sc_bcast alerts/*.cpp feed/*.cpp http/*.cpp server/*.cpp state/*.cpp)
target_link_libraries(sc_bcast PUBLIC sc_comm sc_daemon PkgConfig::libevent
  PRIVATE sc_web Boost::headers nlohmann_json::nlohmann_json)
set_source_files_properties(http/http.cpp PROPERTIES COMPILE_DEFINITIONS
  "BOOST_ASIO_SEPARATE_COMPILATION;BOOST_ASIO_NO_DEPRECATED")

add_executable(scbcast main.cpp)
target_link_libraries(scbcast PRIVATE sc_bcast)
