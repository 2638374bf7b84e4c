// Starts QEMU for a guest of the ring, and sends it commands.
#pragma once

#include "libbase/os/files.hpp"

namespace sc::test {

// Says what this machine lacks to run guests. The result is empty if it lacks nothing.
std::string missing_for_guests();

// Returns the subfolder of the ring's folder that holds a guest's sockets and settings.
Path guest_folder(const Path& ring, std::string_view guest);
Words qemu_command(const Path& ring, const std::string& guest);
// Runs one QMP command, whose arguments are a JSON object. Throws if QEMU refuses it.
void tell_qemu(const Path& ring, std::string_view guest, std::string_view command,
               std::string_view arguments = "{}");

}  // namespace sc::test
