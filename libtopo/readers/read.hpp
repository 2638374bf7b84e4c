// Reads the saved output of the usual tools, and netplan files, and recognizes each kind by its content.
#pragma once

#include "libbase/result.hpp"
#include "libtopo/fabric.hpp"
#include "libtopo/readers/saved_file.hpp"

namespace sc::topo {

// Makes one fabric of all the files. An error names the file and the line. Anything that looks like data and is
// not read causes an error or a gap.
Result<Fabric> read_saved(const std::vector<SavedFile>& files);

// Reads one host's netplan files, which must be given in the order in which netplan applies them.
Result<std::vector<Interface>> read_netplan(const std::vector<SavedFile>& files);

}  // namespace sc::topo
