// Implements `score agent VERSION serve CONFIG`, which carries out the requests of HostAgents on one host.
//
//   describe TEXT KEY NODE   Returns this host's config, and then the facts that Survey reads.
//   put TEXT KEY MODE        Writes the config and the key. MODE says what to do about a file that differs:
//   keep,
//                            refuse or replace. Returns "written" if a file was missing.
//   mark TEXT TOKEN          Leaves a mark in the state folder while the agent runs. Returns "shared" if it is
//   there. listen                   Returns the directions of a RouteListener, which lasts until the next
//   request. route HOSTS DIRECTIONS   Returns an address that reaches that listener, unless one of HOSTS does.
//   claim                    Keeps other commands from moving the store, for as long as this agent runs.
//   start PROGRAM NAME       Returns "started" unless the daemon was running.
//   reload PROGRAM NAME
//   stop PROGRAM NAME
//   export                   Exports the store, keeps the export, and returns its first line.
//   fetch                    Returns that export.
//   import [EXPORT]          Imports the given export, or the one that was kept.
//   at-boot NODE             Returns by which means the daemons will start.
//   no-at-boot
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Serves until standard input closes, and returns the exit code.
int serve_host(const std::string& version, const Path& config_file);

}  // namespace sc
