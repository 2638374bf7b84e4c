// All the nodes of the cluster. They are made when the watcher starts, so a pointer to one stays valid.
#pragma once

#include <deque>
#include <unordered_map>

#include "scwatch/core/nodes/node.hpp"

namespace sc {

class Nodes {
 public:
  // Makes the config's nodes, in its order, and then any others that the stored jobs last ran on.
  Nodes(Context& context, const pb::Batch& stored);

  auto begin() { return nodes_.begin(); }
  auto end() { return nodes_.end(); }
  auto begin() const { return nodes_.begin(); }
  auto end() const { return nodes_.end(); }
  std::size_t size() const { return nodes_.size(); }

  // Returns null unless the config has a node of this name. Use it for a name that came from outside.
  Node* find_configured(std::string_view name) const;
  // Returns a node that must exist, such as one that a plan names.
  Node& at(std::string_view name) const;
  // Returns the node of each row of an attempt's plan.
  std::vector<const Node*> in_plan_of(const pb::Attempt& attempt) const;

  // Probes the quiet nodes, and declares the silent ones lost.
  void check_silence();
  void save_to(pb::Batch& batch, const std::set<std::string>& marked) const;

 private:
  void add(const NodeConfig& config, const pb::NodeRecord* stored);
  void doubt_a_mass_loss();

  Context& context_;
  std::deque<Node> nodes_;
  std::unordered_map<std::string_view, Node*> by_name_;  // Its keys point into the nodes.
};

}  // namespace sc
