// A file that the user gave to `score fabric`, already read into memory.
#pragma once

#include <string>

namespace sc::topo {

struct SavedFile {
  std::string name;  // Its path, which appears in errors and may name a host.
  std::string bytes;
};

}  // namespace sc::topo
