// Converts a fabric to and from JSON: what `score fabric show --json` prints, `--save` keeps and a survey
// returns.
#pragma once

#include "libbase/result.hpp"
#include "libtopo/fabric.hpp"
#include "libtopo/report.hpp"

namespace sc::topo {

std::string to_json(const Fabric& fabric);
// Returns what `score fabric check --json` prints.
std::string to_json(const Report& report);
// Reverses to_json(). The fabric is equal to the original, except that bytes which were not UTF-8 are replaced.
Result<Fabric> from_json(std::string_view text);

}  // namespace sc::topo
