#include "libtopo/plan/plan_files.hpp"

#include "libbase/text/table.hpp"

namespace sc::topo {
namespace {

// Returns whether every two nodes share a cable or a switch, which they do not in a ring of more than three.
bool all_nodes_meet(const Plan& plan) { return plan.shape != Shape::kRing || plan.nodes.size() == 3; }

std::string netplan_file(const Plan& plan, const PlannedNode& node) {
  std::string text = fmt::format(
      "# The fabric ports of {}, from `score fabric plan`.\nnetwork:\n  version: 2\n  ethernets:\n", node.name);
  for (const auto& port : node.ports) {
    for (std::size_t twin = 0; twin < port.interfaces.size(); ++twin) {
      // Without `optional`, a boot waits two minutes for a port that has no cable, or whose peer is off.
      text += fmt::format(
          "    {}:\n      addresses:\n      - {}/{}\n      dhcp4: no\n      mtu: {}\n      optional: true\n",
          port.interfaces[twin], port.addresses[twin], plan.prefix_length, plan.mtu);
    }
  }
  return text;
}

std::string cabling_table(const Plan& plan) {
  const auto describe = [&](PlannedSegment::End end) {
    const PlannedPort& port = plan.nodes[end.node].ports[end.port];
    return fmt::format("{} port {} ({})", plan.nodes[end.node].name, port.number, join(port.interfaces, "+"));
  };
  Rows rows{{"FROM", "TO", "SUBNETS"}};
  for (const auto& [ends, subnets] : plan.segments) {
    if (plan.shape != Shape::kSwitch) {
      rows.push_back({describe(ends[0]), describe(ends[1]), join(subnets, " ")});
      continue;
    }
    for (const auto end : ends) rows.push_back({describe(end), "the switch", join(subnets, " ")});
  }
  return align(rows);
}

std::string address_list(const Plan& plan, const PlannedNode& node) {
  Words addresses;
  if (!all_nodes_meet(plan)) addresses.push_back(node.name);
  for (const auto& port : node.ports)
    addresses.insert(addresses.end(), port.addresses.begin(), port.addresses.end());
  return fmt::format(R"(["{}"])", join(addresses, R"(", ")"));
}

std::string cluster_config(const Plan& plan) {
  std::string text =
      fmt::format(R"(# From `score fabric plan`. Every node gets this file, and the key beside it.
[cluster]
key_file = "cluster.key"

# scwatch runs on {}. A node keeps a path to each of these addresses that it can reach.
# If the nodes share another network, add it here and to each node: a node with a bad cable then stays in reach.
[watch]
address = {}
)",
                  plan.nodes.front().name, address_list(plan, plan.nodes.front()));
  for (const auto& node : plan.nodes)
    text += fmt::format("\n[[node]]\nname = \"{}\"\naddress = {}\n", node.name, address_list(plan, node));
  return text;
}

std::string advice(const Plan& plan) {
  if (plan.shape == Shape::kSwitch)
    return fmt::format("\nThe switch must put these ports in one VLAN, and pass an MTU of {}.\n", plan.mtu);
  if (all_nodes_meet(plan)) return {};
  return "\nIn this ring only neighbours reach each other. So cluster.toml also lists each node by name, "
         "which must\nresolve on a network that they all share. For RDMA between all nodes, use a switch.\n";
}

}  // namespace

std::vector<PlanFile> plan_files(const Plan& plan) {
  std::vector<PlanFile> files{{"cabling.txt", cabling_table(plan)}, {"cluster.toml", cluster_config(plan)}};
  for (const auto& node : plan.nodes)
    files.push_back({node.name + "/" + plan.netplan_name, netplan_file(plan, node)});
  return files;
}

std::string plan_instructions(const Plan& plan, const std::string& folder) {
  Words names;
  for (const auto& node : plan.nodes) names.push_back(node.name);
  // scp would take "a:b" for a host, and any command "-a" for an option.
  const bool needs_dot =
      !folder.starts_with('/') && (folder.starts_with('-') || folder.find(':') != std::string::npos);
  return fmt::format(R"(Wrote {folder}/NODE/{file}, cabling.txt and cluster.toml. No node has been changed.

{cabling}{advice}
To apply it (a file of the same name is kept as {file}~):
  for node in {nodes}; do
    scp {folder}/$node/{file} $node:scorewatch-{file} &&
    ssh -t $node 'sudo install -C -b -m 600 scorewatch-{file} /etc/netplan/{file} && sudo netplan apply'
  done

To undo it (an address or MTU that netplan leaves behind goes at the next reboot):
  for node in {nodes}; do
    ssh -t $node 'cd /etc/netplan && sudo rm {file} && if [ -e {file}~ ]; then sudo mv {file}~ {file}; fi && sudo netplan apply'
  done

Then run `score keygen {folder}/cluster.key`, and copy the key and cluster.toml to /etc/scorewatch on every node.
Start scwatch on {head} and scored on each node, and run `score fabric check`.
)",
                     fmt::arg("folder", printable(shell_quote(needs_dot ? "./" + folder : folder))),
                     fmt::arg("file", plan.netplan_name), fmt::arg("cabling", cabling_table(plan)),
                     fmt::arg("advice", advice(plan)), fmt::arg("nodes", join(names, " ")),
                     fmt::arg("head", names.front()));
}

}  // namespace sc::topo
