# There are several libraries, so that the keeper links neither the TOML parser nor Boost.Log.
add_library(sc_pattern STATIC text/line_pattern.cpp)
target_link_libraries(sc_pattern PUBLIC sc_base PRIVATE PkgConfig::re2)

add_library(sc_config STATIC)
add_sources(sc_config config/*.cpp)
target_link_libraries(sc_config PUBLIC sc_base PRIVATE PkgConfig::re2 tomlplusplus::tomlplusplus)
set_source_files_properties(config/toml_parser.cpp PROPERTIES COMPILE_OPTIONS -w SKIP_PRECOMPILE_HEADERS ON)

add_library(sc_daemon STATIC log/log.cpp)
add_sources(sc_daemon daemon/*.cpp)
target_link_libraries(sc_daemon PUBLIC sc_config PRIVATE Boost::log CLI11::CLI11 nlohmann_json::nlohmann_json)

add_library(sc_base STATIC)
add_sources(sc_base *.cpp */*.cpp)
target_link_libraries(sc_base PUBLIC fmt::fmt tl::expected Threads::Threads PRIVATE PkgConfig::popt PkgConfig::utf8proc)
compile_into(sc_base fmt "#include <fmt/format-inl.h>
template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;
")
