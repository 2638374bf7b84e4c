// Reads `sminfo`: the subnet manager's answer, or that none came.
#include <array>

#include "libtopo/readers/format.hpp"
#include "libtopo/readers/scanner.hpp"

namespace sc::topo::readers {
namespace {

// Other failures, such as a port that cannot be opened without root, say nothing about the manager.
bool is_unanswered_query(std::string_view line) {
  return contains(line, "sminfo") && contains(line, "iberror") &&
         (contains(line, "failed: query") || contains(line, "query failed"));
}

bool starts_sminfo(std::string_view line) {
  return begins_with_any(line, {"sminfo: sm"}) || is_unanswered_query(line);
}

Result<Fabric> read_sminfo(const Output& output) {
  constexpr std::array kStates{"inactive", "discovering", "standby", "master"};
  Fabric fabric;
  fabric.manager_was_sought = true;
  for (const Line& line : output.lines) {
    if (is_unanswered_query(line.text)) continue;
    SubnetManager& manager = fabric.managers.emplace_back();
    Scanner scan(line.text);
    scan.expect("sminfo: sm lid");
    manager.lid = scan.number();
    scan.expect("sm guid");
    manager.guid = scan.guid();
    scan.until("priority");
    manager.priority = scan.number();
    // Early versions print the LID in hexadecimal, and no state: they ask only the master.
    const bool is_early = scan.rest().empty() && contains(line.text, "lid 0x");
    if (!is_early) scan.expect("state");
    const std::size_t state = is_early ? kStates.size() - 1 : scan.number();
    if (!scan.ok() || state >= kStates.size()) return output.damaged(line);
    manager.state = kStates.at(state);
  }
  return fabric;
}

}  // namespace

constexpr Format kSminfo{"sminfo", starts_sminfo, nullptr, read_sminfo, false};

}  // namespace sc::topo::readers
