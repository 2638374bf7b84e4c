// Formats folded stacks as text or as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "score/stack/folded_stacks.hpp"

namespace sc {

// With `all`, it has every thread of every process, and not only the main ones and the odd ones.
std::string stacks_text(const JobStacks& stacks, const FoldedStacks& folded, bool all);
nlohmann::ordered_json stacks_json(const JobStacks& stacks, const FoldedStacks& folded, bool all);
// Serializes on one line. Users' text need not be UTF-8, so invalid bytes are replaced.
std::string json_line(const nlohmann::ordered_json& json);

}  // namespace sc
