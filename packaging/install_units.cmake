# Runs at install time, with `bindir`, the folder of the `units` and the `needrestart_rule` set.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY "${prefix}")
foreach(daemon scored scwatch scbcast)
  set(unit "${prefix}/lib/systemd/system/${daemon}.service")
  message(STATUS "Installing: $ENV{DESTDIR}${unit}")
  configure_file("${units}/${daemon}.service.in" "$ENV{DESTDIR}${unit}" @ONLY NO_SOURCE_PERMISSIONS)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
endforeach()

# needrestart reads only /etc. Under any other prefix than these two, systemd does not find the units either, and
# the install must work without root.
if(prefix MATCHES "^/usr(/local)?/?$")
  set(etc /etc)
else()
  set(etc "${prefix}/etc")
endif()
file(INSTALL "${needrestart_rule}" DESTINATION "${etc}/needrestart/conf.d")
