// The result of `score fabric bench`, for people and for programs.
#pragma once

#include "score/fabric/bench_plan.hpp"

namespace sc {

struct BenchReport {
  std::vector<Measurement> measurements;
  Words not_measured;  // In whole sentences.
};

// Returns a text such as "spark1:enp1s0f0np0 - spark2:enp1s0f1np1".
std::string to_text(const FabricPath& path);
std::string bench_text(const BenchReport& report);
std::string bench_json(const BenchReport& report);

}  // namespace sc
