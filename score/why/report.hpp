// Formats a diagnosis as one screen of text, or as JSON.
#pragma once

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

// In these, `output` counts only if the diagnosis has an output_rank.
std::string why_text(const Diagnosis& found, const LastOutput& output);
std::string why_text(const NodeDiagnosis& found, WallTime now);
std::string why_json(const Diagnosis& found, const LastOutput& output);
std::string why_json(const NodeDiagnosis& found);

}  // namespace sc
