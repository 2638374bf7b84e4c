# Loading the C++ libraries takes longer than all else that a keeper or `score` does before a job starts, so they are
# linked in where the system has them as archives. Those that face the network, such as OpenSSL, stay shared.
find_library(protobuf_archive libprotobuf-lite.a)
find_library(re2_archive libre2.a)
find_library(yaml_archive libyaml-cpp.a)
# Systems with a later fmt also build re2 on Abseil, which is dozens of libraries more.
if(protobuf_archive AND re2_archive AND yaml_archive AND fmt_VERSION VERSION_LESS 10 AND NOT SCOREWATCH_SANITIZE
   AND NOT SCOREWATCH_FUZZ)
  set(archives_found ON)
endif()
option(SCOREWATCH_STATIC "Link the C++ libraries in, which makes jobs start sooner" ${archives_found})

function(use_archive target archive)
  set_target_properties(${target} PROPERTIES IMPORTED_CONFIGURATIONS "" IMPORTED_LOCATION ${archive})
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION_RELEASE ${archive} IMPORTED_LOCATION_NONE ${archive})
endfunction()

# Makes a pkg-config target link these archives, if the system has them all.
function(use_archives target)
  foreach(name IN LISTS ARGN)
    find_library(${name}_path ${name})
    if(NOT ${name}_path)
      return()
    endif()
    list(APPEND paths ${${name}_path})
  endforeach()
  set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${paths}")
endfunction()

# Compiles a library that has no archive, but all its code in headers, into `target`. The linker then drops the
# shared one.
function(compile_into target name code)
  if(SCOREWATCH_STATIC)
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${code}")
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp PROPERTIES
      COMPILE_OPTIONS -w SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

if(SCOREWATCH_STATIC)
  use_archive(protobuf::libprotobuf-lite ${protobuf_archive})
  set_target_properties(PkgConfig::re2 PROPERTIES INTERFACE_LINK_LIBRARIES ${re2_archive})
  use_archive(${yaml_target} ${yaml_archive})
  use_archives(PkgConfig::zstd libzstd.a)
  use_archives(PkgConfig::popt libpopt.a)
  use_archives(PkgConfig::utf8proc libutf8proc.a)
  use_archives(PkgConfig::libelf libelf.a libz.a libzstd.a)
  add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections)
endif()
