# Installs the systemd units and the rule for needrestart. This runs at install time, and the caller sets `bindir`,
# `units`, which is the folder of the units' templates, and `needrestart_rule`.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY "${prefix}")
foreach(daemon scored scwatch scbcast)
  set(unit "${prefix}/lib/systemd/system/${daemon}.service")
  message(STATUS "Installing: $ENV{DESTDIR}${unit}")
  configure_file("${units}/${daemon}.service.in" "$ENV{DESTDIR}${unit}" @ONLY NO_SOURCE_PERMISSIONS)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
endforeach()

# needrestart reads only /etc, so the rule goes there if the prefix is /usr or /usr/local. An install under any other
# prefix must work without root, and systemd does not find the units there anyway.
if(prefix MATCHES "^/usr(/local)?/?$")
  set(etc /etc)
else()
  set(etc "${prefix}/etc")
endif()
file(INSTALL "${needrestart_rule}" DESTINATION "${etc}/needrestart/conf.d")
