// Carries out the requests that submit a job or change the cluster. Each is checked whole before it changes
// anything, and is safe to repeat.
#pragma once

#include "scwatch/core/recovery/cluster_stop.hpp"
#include "scwatch/core/schedule/capacity.hpp"

namespace sc {

class UserActions {
 public:
  UserActions(Context& context, Nodes& nodes, Ports& ports, Jobs& jobs, const Capacity& capacity,
              ClusterStopper& stopper)
      : context_(context), nodes_(nodes), ports_(ports), jobs_(jobs), capacity_(capacity), stopper_(stopper) {}

  pb::Reply submit(const pb::Request& request);
  // Returns what a submit would launch, and changes nothing.
  pb::Reply dry_run(const pb::JobSpec& asked);
  pb::Reply drain(const pb::Request& request);
  // Returns a refusal, or nothing if the stop has begun. The reply is then due when the stop has ended.
  std::optional<pb::Reply> stop_cluster(const pb::Request& request);

 private:
  Result<> check_names(const google::protobuf::RepeatedPtrField<std::string>& names) const;
  pb::Reply declare_dead(const pb::Request& request);
  Result<pb::JobSpec> complete_spec(pb::JobSpec spec) const;

  Context& context_;
  Nodes& nodes_;
  Ports& ports_;
  Jobs& jobs_;
  const Capacity& capacity_;
  ClusterStopper& stopper_;
};

}  // namespace sc
