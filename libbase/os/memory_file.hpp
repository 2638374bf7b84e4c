// A file in memory, for passing input to another program. Unlike a pipe, it never blocks the writer.
#pragma once

#include <sys/mman.h>

#include "libbase/os/fd.hpp"

namespace sc {

// Returns a file that holds `content`, ready to be read from its start. `name` shows only in /proc.
inline Result<Fd> memory_file(const char* name, std::string_view content) {
  Fd file(memfd_create(name, MFD_CLOEXEC));
  if (!file || !write_all(file.get(), content) || lseek(file.get(), 0, SEEK_SET) != 0) {
    return fail_errno("cannot hold the input in memory");
  }
  return file;
}

}  // namespace sc
