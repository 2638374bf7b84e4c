# Copies the etcd that scripts/etcd has unpacked to bin/scetcd, where scwatch looks for it. Without one, `etcd_program`
# is empty, and the build serves one watcher, or several that find an etcd on PATH.
string(REPLACE x86_64 amd64 architecture ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 architecture ${architecture})
set(SCOREWATCH_ETCD_DIR ${PROJECT_SOURCE_DIR}/build/etcd/${architecture} CACHE PATH
  "A folder with the program etcd and its copyright file, to be installed as scetcd")

# The glob makes an existing build notice an etcd that arrives later.
file(GLOB etcd_program CONFIGURE_DEPENDS ${SCOREWATCH_ETCD_DIR}/etcd)
if(etcd_program)
  set(scetcd ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/scetcd)
  # The old file is removed first, because a program that is running cannot be overwritten.
  add_custom_command(OUTPUT ${scetcd} DEPENDS ${etcd_program} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E rm -f ${scetcd}
    COMMAND ${CMAKE_COMMAND} -E copy ${etcd_program} ${scetcd})
  add_custom_target(copy_etcd DEPENDS ${scetcd})
  add_dependencies(scwatch copy_etcd)
else()
  message(STATUS "No etcd in ${SCOREWATCH_ETCD_DIR}; for standby watchers, run scripts/etcd")
endif()
