// Names a host after its file, where nothing in the file names it.
#pragma once

#include "libbase/text/text.hpp"

namespace sc::topo::readers {

// "node1" for "node1-ibstat.txt" and for "node1/ibstat.txt".
std::string host_of_output(const std::string& path);

// A name for each path: "node1" for "node1.yaml" and for "node1/40-cx7.yaml". The names differ, except for the
// numbered files of one folder called "netplan", which belong to one host.
Words hosts_of_netplan(const Words& paths);

// "node1", then "node1#2".
std::string nth_name(const std::string& name, unsigned index);

}  // namespace sc::topo::readers
