// Turns a plan into the files that carry it out, and the commands that put them in place.
#pragma once

#include "libtopo/plan/plan.hpp"

namespace sc::topo {

struct PlanFile {
  std::string path;  // Relative to the output folder.
  std::string content;
};

// Returns a netplan file for each node, cabling.txt and cluster.toml.
std::vector<PlanFile> plan_files(const Plan& plan);
// Returns the cabling table, and instructions to apply and to undo the plan that is in `folder`.
std::string plan_instructions(const Plan& plan, const std::string& folder);

}  // namespace sc::topo
