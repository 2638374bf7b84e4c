// Formats a diagnosis as one screen of text, or as JSON.
#pragma once

#include "libbase/result.hpp"
#include "score/why/diagnosis.hpp"

namespace sc {

// In these, `output` holds the last lines of the diagnosis's output_rank, or why they could not be read.
std::string why_text(const Diagnosis& found, const Result<Words>& output);
std::string why_text(const NodeDiagnosis& found, WallTime now);
std::string why_json(const Diagnosis& found, const Result<Words>& output);
std::string why_json(const NodeDiagnosis& found);

}  // namespace sc
