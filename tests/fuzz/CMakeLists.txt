# libFuzzer drives each target in the build that scripts/fuzz makes. In any other, replay.cpp runs its seeds as a test.
if(SCOREWATCH_FUZZ)
  set(driver -fsanitize=fuzzer)
else()
  add_library(sc_fuzz_replay STATIC replay.cpp)
  target_link_libraries(sc_fuzz_replay PUBLIC sc_base)
  set(driver sc_fuzz_replay)
endif()

add_custom_target(fuzz_targets)

# add_fuzz_target(NAME LIBRARY...) makes fuzz_NAME of NAME.cpp, whose seeds are in seeds/NAME/.
function(add_fuzz_target name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${driver} ${ARGN})
  add_dependencies(fuzz_targets fuzz_${name})
  if(NOT SCOREWATCH_FUZZ)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
    set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz TIMEOUT 60)
  endif()
endfunction()

add_fuzz_target(config sc_config)
add_fuzz_target(fabric sc_topo)
add_fuzz_target(frames sc_frames)
add_fuzz_target(hostfile sc_hosts)
add_fuzz_target(hostlist sc_base)
add_fuzz_target(notify sc_keeper_core)
add_fuzz_target(pmi sc_keeper)
