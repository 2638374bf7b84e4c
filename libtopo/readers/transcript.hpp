// Finds the outputs of the known tools in one file, and hands each to the reader of its format.
#pragma once

#include "libbase/result.hpp"
#include "libtopo/fabric.hpp"
#include "libtopo/readers/saved_file.hpp"

namespace sc::topo::readers {

// What one run of a tool says.
struct Piece {
  std::string_view tool;
  bool describes_one_host = false;
  std::string host;     // The name in a prompt or a label, if there is one.
  unsigned repeat = 0;  // Counts the earlier outputs of this tool in the passage, which are other hosts'.
  Fabric fabric;
};

struct Transcript {
  std::vector<Piece> pieces;
  // Netplan is left unread until it is known which of the files belong to one host.
  struct Netplan {
    std::string host;
    SavedFile file;
  };
  std::vector<Netplan> netplans;
  Words gaps;
};

// Fails if nothing in the file is of a known kind.
Result<Transcript> read_transcript(const SavedFile& file);

}  // namespace sc::topo::readers
