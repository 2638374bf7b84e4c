// Reads which shared libraries a program or library names, without loading it as ldd would.
#pragma once

#include <optional>

#include "libbase/text/text.hpp"

namespace sc {

struct ElfLinks {
  Words needed;
  Words search_path;  // RPATH and RUNPATH, with $ORIGIN not expanded.
};

// Returns nothing unless the file is 64-bit ELF. It reads only bounded pieces, whatever the headers claim.
std::optional<ElfLinks> read_elf_links(int fd);

}  // namespace sc
