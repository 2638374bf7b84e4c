#include "scwatch/core/nodes/nodes.hpp"

#include <cassert>

#include "libbase/text/hostlist.hpp"
#include "libbase/text/units.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc {

Nodes::Nodes(Context& context, const pb::Batch& stored) : context_(context) {
  std::map<std::string_view, const pb::NodeRecord*> records;
  for (const auto& record : stored.nodes()) records[record.name()] = &record;
  for (const auto& config : context.config.nodes) add(config, records[config.name]);
  for (const auto& job : stored.jobs()) {
    if (has_ended(job.view().state()) || job.view().attempts().empty()) continue;
    for (const auto& row : job.view().attempts().rbegin()->plan()) {
      if (!by_name_.contains(row.node())) add({row.node(), {{row.node(), kNodePort}}}, nullptr);
    }
  }
}

void Nodes::add(const NodeConfig& config, const pb::NodeRecord* stored) {
  Node& node = nodes_.emplace_back(context_, nodes_.size(), config, stored);
  by_name_[node.name()] = &node;
}

Node* Nodes::find_configured(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() && found->second->is_configured() ? found->second : nullptr;
}

Node& Nodes::at(std::string_view name) const {
  const auto found = by_name_.find(name);
  assert(found != by_name_.end());
  return *found->second;
}

std::vector<const Node*> Nodes::in_plan_of(const pb::Attempt& attempt) const {
  std::vector<const Node*> nodes;
  for (const auto& row : attempt.plan()) nodes.push_back(&at(row.node()));
  return nodes;
}

void Nodes::check_silence() {
  bool any_lost = false;
  for (Node& node : nodes_) {
    const bool lost = node.check_silence();
    any_lost = any_lost || lost;
  }
  if (any_lost) doubt_a_mass_loss();
}

// When most nodes vanish at once, the likelier fault is the watcher's own cable.
//
// Nodes fall silent up to a heartbeat apart, so those that are only suspect so far count too. A host that still
// answers a probe has not vanished, for it shows that our cable works.
void Nodes::doubt_a_mass_loss() {
  std::vector<Node*> vanished;
  std::size_t present = 0;
  for (Node& node : nodes_) {
    const NodeHealth& health = node.health();
    const bool just_lost =
        health.is_lost() && (node.loss_is_new() || (!node.paths().all().empty() &&
                                                    context_.now() - health.lost_at() <= context_.timeout()));
    if (!just_lost && !health.is_watched()) continue;
    ++present;
    if ((just_lost || health.is_suspect()) && health.cause() == pb::UNREACHABLE) vanished.push_back(&node);
  }
  if (vanished.size() < 2 || vanished.size() * 2 <= present) return;
  const Duration wait = context_.config.watch.patience * kDoubtFactor;
  Words names;
  for (Node* node : vanished) {
    if (node->record().doubted()) continue;
    node->doubt_until(context_.now() + context_.timeout() + wait);
    names.push_back(node->name());
  }
  if (names.empty()) return;
  context_.log(
      Level::kError, {},
      fmt::format("{} of {} nodes vanished at once ({}), so the fault may be this host's own network: running "
                  "no site command, and moving no job, for {}",
                  vanished.size(), present, fold_hostlist(names), format_duration(wait)));
}

void Nodes::save_to(pb::Batch& batch, const std::set<std::string>& marked) const {
  for (const auto& name : marked) *batch.add_nodes() = at(name).record();
}

}  // namespace sc
