// Answers whether and where a job fits on the nodes as they are. It changes nothing.
#pragma once

#include <functional>

#include "scwatch/core/jobs/jobs.hpp"
#include "scwatch/core/links/ports.hpp"
#include "scwatch/core/schedule/amount.hpp"
#include "scwatch/core/schedule/placement.hpp"

namespace sc {

// What is taken on each node, by the node's index. Below, "slots" stands for cores and GPUs too.
using Usage = std::vector<Amount>;
// The job that holds each GPU, or has its turn on it, by the node's name and the GPU's id.
using GpuHolders = std::map<std::pair<std::string_view, std::string_view>, JobId>;

// Returns words such as "4 slots on 2 nodes".
std::string describe_need(const pb::JobSpec& spec);
// Returns all that a node is known to have.
Amount size_of(const Node& node);
// Returns what a job takes of the node in one row of its latest attempt.
Amount amount_in_row(const Job& job, int row);
// Returns whether a placed job is stopping in order to start again at once, perhaps on other nodes.
bool is_moving(const Job& job);

class Capacity {
 public:
  struct Preview {
    Layout layout;
    std::string wait;  // Why the job could not start now. Empty means that it could.
  };

  Capacity(const Nodes& nodes, const Ports& ports, const Jobs& jobs)
      : nodes_(nodes), ports_(ports), jobs_(jobs) {}

  const Nodes& nodes() const { return nodes_; }
  const Node& node_at(std::size_t index) const { return nodes_.begin()[static_cast<std::ptrdiff_t>(index)]; }
  Amount size_at(std::size_t index) const { return size_of(node_at(index)); }
  // Returns a hash of all that decides whether a job fits on idle nodes, and of the reasons why not.
  std::size_t state_of_nodes() const;
  // Returns the nodes that a job may run on in their own right. A spare only takes the place of one of them.
  std::vector<const Node*> home_nodes(const pb::JobSpec& spec) const;

  Usage slots_in_use() const;
  GpuHolders gpu_holders() const;
  // Adds what the jobs that are stopping to restart, other than `except`, need beyond their present slots.
  Usage with_moves(Usage used, const Job* except = nullptr) const;
  void take_slots(const pb::JobSpec& spec, const Layout& layout, Usage& used) const;

  // Returns where the job's next attempt fits, beside the slots that are `used`.
  std::optional<Layout> fit(const Job& job, const Usage& used) const;
  // Returns whether a placed job could start again at once, if it gave up its own slots.
  bool has_room_to_move(const Job& job) const { return layout_after_move(job, job.record()).has_value(); }
  // Returns where it would then run, if its record were this one.
  std::optional<Layout> layout_after_move(const Job& job, const pb::JobRecord& record) const;
  // Returns where a running elastic job fits, with its own slots and those that are free on settled nodes.
  std::optional<Layout> fit_grown(const Job& job, const Usage& used,
                                  const std::function<bool(const Node&)>& has_settled) const;
  // Returns whether an attempt on these nodes must be leased. A lease lets a job restart without the word of
  // one of them. That is of no use to a job that cannot restart, or that could never do without any of its
  // nodes.
  bool needs_lease(const pb::JobSpec& spec, const std::vector<const Node*>& members) const;
  // Fails if the job could not run even with every node up and idle. `record` is empty for a job that is new.
  Result<> check_ever_fits(const pb::JobSpec& spec, const pb::JobRecord& record = {}) const;
  // Returns where a new job would run. It must have passed the check above.
  Preview preview(const pb::JobSpec& spec) const;
  // Returns an attempt that has only its plan, with GPUs and cores that no placed job holds, or for a sharing
  // job those that are shared least. For a preview, `as_if_idle` ignores those jobs.
  pb::Attempt plan(const pb::JobSpec& spec, const Layout& layout, bool as_if_idle = false) const;
  // Returns what the job needs, and which of its nodes take no work and why.
  std::string describe_missing_nodes(const pb::JobSpec& spec) const;

 private:
  using FreeSlots = std::function<Amount(const Node&)>;

  bool may_serve(const Node& node, const pb::JobSpec& spec) const;
  FreeSlots free_beside(const Usage& used, const pb::JobSpec& spec) const;
  std::optional<Layout> fit(const pb::JobSpec& spec, const pb::JobRecord& record,
                            const FreeSlots& free_on) const;
  std::optional<Layout> fit_without(const std::set<std::string_view>& avoided, const pb::JobSpec& spec,
                                    const pb::JobRecord& record, const FreeSlots& free_on) const;
  std::optional<Layout> fit_after_move(const Job& job, const pb::JobRecord& record, Usage& used) const;

  const Nodes& nodes_;
  const Ports& ports_;
  const Jobs& jobs_;
};

}  // namespace sc
