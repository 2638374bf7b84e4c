# Most files spend much of their compile time on the same library headers, so those are parsed once.
# scripts/lint also parses the code without them, and so notices a missing #include.
set(common_headers
  <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <optional> <random> <ranges> <set> <variant>
  <vector> <fmt/format.h> <tl/expected.hpp> <google/protobuf/generated_message_util.h>
  <google/protobuf/message_lite.h> <google/protobuf/repeated_field.h>)

# Some libraries add this option for their users, and a precompiled header is valid only where the options match.
add_compile_options(-pthread)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  # std::string turns these false alarms off for itself, with pragmas that a precompiled header forgets.
  add_compile_options(-Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread)
endif()

# add_precompiled_headers(TARGET LIBRARY [HEADER...]) precompiles the common headers and these, for users of LIBRARY.
function(add_precompiled_headers target library)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PRIVATE fmt::fmt ${library})
  target_precompile_headers(${target} PRIVATE ${common_headers} ${ARGN})
endfunction()

# Gives the precompiled headers of `source` to the targets in `folder` and below. They are of use only where the
# options match, so a target with options of its own goes without.
function(reuse_precompiled_headers source folder)
  get_target_property(wanted_options ${source} COMPILE_OPTIONS)
  get_target_property(libraries ${source} LINK_LIBRARIES)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(options ${target} COMPILE_OPTIONS)
    if(type MATCHES "EXECUTABLE|STATIC_LIBRARY" AND options STREQUAL wanted_options)
      target_link_libraries(${target} PRIVATE ${libraries})
      target_precompile_headers(${target} REUSE_FROM ${source})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    reuse_precompiled_headers(${source} ${child})
  endforeach()
endfunction()
