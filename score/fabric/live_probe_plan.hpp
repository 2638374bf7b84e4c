// Decides which packets each node sends in a live check, and turns what the nodes heard into probes and
// sightings.
#pragma once

#include <set>

#include "libbase/result.hpp"
#include "libcomm/proto/inspect.pb.h"
#include "score/fabric/live_paths.hpp"

namespace sc {

class ProbePlan {
 public:
  explicit ProbePlan(const topo::Fabric& fabric);

  std::set<std::string> nodes() const;
  // Returns what each node must send: every broadcast, and each packet that has not arrived. The result is
  // empty once nothing is missing.
  std::map<std::string, pb::Step> next_round() const;
  void on_heard(const std::string& node, const pb::StepResult::Heard& heard);
  // Notes that a node failed, after which nothing is concluded from packets to or from it.
  void on_failure(const std::string& node, const Error& why);
  void write_into(topo::Fabric& fabric) const;

 private:
  struct Trial {
    topo::Probe probe;
    bool maybe_filtered = false;
  };

  void add_trial(const PathEnd& from, const PathEnd& to);
  bool is_complete() const;

  // A broadcast's mark is its index here. A trial has two marks: twice its index for the small packet, and one
  // more for the full-size packet.
  std::vector<topo::HostInterface> broadcasters_;
  std::vector<Trial> trials_;
  std::set<topo::Sighting> sightings_;
  std::set<std::string> failed_;
  std::set<std::string> reached_;  // The nodes that have heard anything from another.
  Words gaps_;
};

}  // namespace sc
