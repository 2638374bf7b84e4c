// How QEMU is started for a guest of the ring, and told what to do.
#pragma once

#include "libbase/os/files.hpp"

namespace sc::test {

// What this machine lacks to run guests; empty if nothing.
std::string missing_for_guests();

// Where a guest's sockets and settings are, in the ring's folder.
Path guest_folder(const Path& ring, std::string_view guest);
Words qemu_command(const Path& ring, const std::string& guest);
// Runs one QMP command, whose arguments are a JSON object. Throws if QEMU refuses it.
void tell_qemu(const Path& ring, std::string_view guest, std::string_view command,
               std::string_view arguments = "{}");

}  // namespace sc::test
