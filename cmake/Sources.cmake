# Sources are found by folder, so a new file needs no change to the build.
#
# The files of one folder are compiled as one unit. Most of a file's compile time goes to the headers and templates that
# it has in common with its neighbours, so this is several times quicker. In return, names in unnamed namespaces must
# differ within a folder.

# add_sources(TARGET PATTERN...) adds the files that match, except those that an earlier target in this CMakeLists.txt has.
function(add_sources target)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  foreach(other IN LISTS targets)
    get_target_property(taken ${other} SOURCES)
    list(REMOVE_ITEM sources ${taken})
  endforeach()
  target_sources(${target} PRIVATE ${sources})

  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SCOREWATCH_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}/${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
