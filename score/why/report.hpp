// Formats a diagnosis as one screen of text, or as JSON.
#pragma once

#include "score/stack/folded_stacks.hpp"
#include "score/why/diagnosis.hpp"
#include "score/why/traceback.hpp"

namespace sc {

// What a rank printed last.
struct LastOutput {
  RankOnNode source;
  Words lines;
  Traceback traceback;
  std::optional<RankOnNode> found_through;  // The rank that exited first, if it had only lost its connection.
  std::string error;                        // Why nothing could be read.
};

// What the nodes add to the watcher's account.
struct Evidence {
  LastOutput output;  // It counts only if the diagnosis has an output_rank.
  std::optional<JobStacks> stacks;
  FoldedStacks folded;
};

std::string why_text(const Diagnosis& found, const Evidence& evidence);
std::string why_text(const NodeDiagnosis& found, WallTime now);
std::string why_json(const Diagnosis& found, const Evidence& evidence);
std::string why_json(const NodeDiagnosis& found);

}  // namespace sc
