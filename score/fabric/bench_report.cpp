#include "score/fabric/bench_report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "libbase/text/table.hpp"
#include "libtopo/names.hpp"

namespace sc {
namespace {

using Json = nlohmann::ordered_json;
using Verdict = Measurement::Verdict;

std::string verdict_name(Verdict verdict) {
  if (verdict == Verdict::kOk) return "ok";
  return verdict == Verdict::kSlow ? "slow" : "failed";
}

std::string both_ways(const Measurement& one, double ReadSpeed::* figure) {
  if (one.verdict == Verdict::kFailed) return "-";
  const auto rounded = [](double value) { return fmt::format("{:.{}f}", value, value < 1 ? 3 : 1); };
  return rounded(one.reads[0].*figure) + " / " + rounded(one.reads[1].*figure);
}

Json path_json(const Measurement& one) {
  const Words ends{topo::to_text(one.path.a.where), topo::to_text(one.path.b.where)};
  Json reads = Json::array();
  for (std::size_t end = 0; end < ends.size() && one.verdict != Verdict::kFailed; ++end)
    reads.push_back(
        {{"by", ends[end]}, {"gbps", one.reads[end].gbps}, {"latency_us", one.reads[end].latency_us}});
  return {{"ends", Json(ends)},
          {"expected_gbps", one.expected_gbps() > 0 ? Json(one.expected_gbps()) : Json()},
          {"reads", reads},
          {"verdict", verdict_name(one.verdict)},
          {"reason", one.reason.empty() ? Json() : Json(one.reason)}};
}

}  // namespace

std::string to_text(const FabricPath& path) {
  return topo::to_text(path.a.where) + " - " + topo::to_text(path.b.where);
}

std::string bench_text(const BenchReport& report) {
  Rows rows{{"A", "B", "Gb/s, READ BY A / B", "EXPECTED", "LATENCY, us", "VERDICT"}};
  std::string notes;
  bool has_slow = false;
  for (const Measurement& one : report.measurements) {
    rows.push_back({printable(topo::to_text(one.path.a.where)), printable(topo::to_text(one.path.b.where)),
                    both_ways(one, &ReadSpeed::gbps),
                    one.expected_gbps() > 0 ? fmt::format("{:g}", one.expected_gbps()) : "-",
                    both_ways(one, &ReadSpeed::latency_us), verdict_name(one.verdict)});
    if (one.verdict == Verdict::kOk) continue;
    has_slow = has_slow || one.verdict == Verdict::kSlow;
    notes +=
        printable(fmt::format("{}: {}: {}.", verdict_name(one.verdict), to_text(one.path), one.reason)) + "\n";
  }
  if (has_slow) {
    notes +=
        "A running job slows a path. If there is none, see `score fabric check`, then reseat the cable, and "
        "reboot a host that was cabled while it ran.\n";
  }
  for (const auto& sentence : report.not_measured) notes += "not measured: " + printable(sentence) + "\n";
  if (report.measurements.empty()) return notes;
  return align(rows) + (notes.empty() ? "" : "\n" + notes);
}

std::string bench_json(const BenchReport& report) {
  Json paths = Json::array();
  for (const Measurement& one : report.measurements) paths.push_back(path_json(one));
  const Json all{{"paths", paths}, {"not_measured", report.not_measured}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace sc
