// Measures the time and memory that reading and checking a large fabric takes, at several sizes.
//
//   build/bin/fabric_bench [ADAPTERS]
//
// The fabric is a tree of 64-port switches with one slow link, as each of three tools would print it. Each
// measurement has a process of its own, so that the peak memory is its own. Exits with 1 if an answer is wrong,
// or if a target is missed.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "libtopo/checks/check.hpp"
#include "libtopo/readers/read.hpp"

namespace sc::topo {
namespace {

constexpr unsigned kDefaultAdapters = 10'000;
constexpr double kTargetSecondsPerAdapter = 1.0 / kDefaultAdapters;
// An adapter may cost this many times more in the largest fabric than in the smallest, which is a 16th of its
// size.
constexpr double kMaxGrowth = 2.5;
constexpr unsigned kPortsDown = 32;

// Nodes are numbered from 0, the adapters first.
struct Tree {
  struct Cable {
    unsigned port;
    unsigned peer;
    unsigned peer_port;
  };

  explicit Tree(unsigned adapter_count) : adapters(adapter_count), cables(adapter_count) {
    for (unsigned first = 0; cables.size() - first > 1;) {
      const auto end = static_cast<unsigned>(cables.size());
      for (unsigned node = first; node < end; ++node) {
        const unsigned down = (node - first) % kPortsDown + 1;
        const unsigned up = is_switch(node) ? kPortsDown + 1 : 1;
        if (down == 1) cables.emplace_back();
        cables.back().push_back({down, node, up});
        cables[node].push_back({up, static_cast<unsigned>(cables.size() - 1), down});
      }
      first = end;
    }
  }

  bool is_switch(unsigned node) const { return node >= adapters; }
  std::string name(unsigned node) const {
    return is_switch(node) ? fmt::format("switch{}", node) : fmt::format("node{} mlx5_{}", node / 8, node % 8);
  }
  static std::string guid(unsigned node) { return fmt::format("00112203{:08x}", node); }
  static int width(unsigned node, const Cable& cable) { return node == 0 || cable.peer == 0 ? 1 : 4; }

  unsigned adapters;
  std::vector<std::vector<Cable>> cables;
};

std::string as_topology(const Tree& tree, unsigned node) {
  const auto id = [&](unsigned one) {
    return fmt::format("\"{}-{}\"", tree.is_switch(one) ? 'S' : 'H', Tree::guid(one));
  };
  const auto port_guid = [&](unsigned one) { return tree.is_switch(one) ? "" : "(" + Tree::guid(one) + ")"; };
  const bool is_switch = tree.is_switch(node);
  const std::string lid = fmt::format("lid {} lmc 0 ", node + 1);
  std::string text =
      fmt::format("\nvendid=0x2c9\ndevid=0x1021\nsysimgguid=0x{0}\n{1}guid=0x{0}\n{2} {3}\t\t# \"{4}\"{5}\n",
                  Tree::guid(node), is_switch ? "switch" : "ca", is_switch ? "Switch\t64" : "Ca\t1", id(node),
                  tree.name(node), is_switch ? " base port 0 " + lid : "");
  for (const auto& cable : tree.cables[node]) {
    text += fmt::format("[{}]{}\t{}[{}]{}\t\t# {}\"{}\" lid {} {}xNDR\n", cable.port, port_guid(node),
                        id(cable.peer), cable.peer_port, port_guid(cable.peer), is_switch ? "" : lid,
                        tree.name(cable.peer), cable.peer + 1, Tree::width(node, cable));
  }
  return text;
}

std::string as_port_report(const Tree& tree, unsigned node) {
  const auto end = [&](unsigned one, unsigned port) {
    return fmt::format("{} {:5} {:2} 0x{}", tree.is_switch(one) ? "SW" : "CA", one + 1, port, Tree::guid(one));
  };
  std::string text;
  for (const auto& cable : tree.cables[node]) {
    text += fmt::format("{} {}x NDR - {} ( '{}' - '{}' )\n", end(node, cable.port), Tree::width(node, cable),
                        end(cable.peer, cable.peer_port), tree.name(node), tree.name(cable.peer));
  }
  return text;
}

std::string as_link_info(const Tree& tree, unsigned node) {
  const std::string guid = "0x" + Tree::guid(node) + " ";
  const bool is_switch = tree.is_switch(node);
  std::string text = (is_switch ? "Switch: " + guid : "CA: ") + tree.name(node) + ":\n";
  for (const auto& cable : tree.cables[node]) {
    const int width = Tree::width(node, cable);
    text += fmt::format(
        "      {}{:6} {:4}[  ] ==( {}X        106.25 Gbps Active/  LinkUp)==>  {:6} {:4}[  ] \"{}\" ({} )\n",
        is_switch ? "" : guid, node + 1, cable.port, width, cable.peer + 1, cable.peer_port,
        tree.name(cable.peer), width == 1 ? "Could be 4X" : "");
  }
  return text;
}

struct Tool {
  std::string_view name;
  std::string (*print)(const Tree& tree, unsigned node);
};

struct Cost {
  double seconds = 0;
  double mebibytes = 0;
  bool is_right = false;
};

Cost measure(const Tool& tool, unsigned adapters) {
  const Tree tree(adapters);
  std::vector<SavedFile> files{{"generated", ""}};
  for (unsigned node = 0; node < tree.cables.size(); ++node) files[0].bytes += tool.print(tree, node);

  const auto start = std::chrono::steady_clock::now();
  const auto fabric = read_saved(files);
  if (!fabric) return {};
  const Report report = check(*fabric);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const bool is_right = fabric->devices.size() == tree.cables.size() &&
                        fabric->links.size() == tree.cables.size() - 1 && fabric->gaps.empty() &&
                        report.findings.size() == 1;
  return {taken.count(), static_cast<double>(usage.ru_maxrss) / 1024, is_right};
}

Cost measure_in_child(const Tool& tool, unsigned adapters) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return {};
  const pid_t child = fork();
  Cost cost;
  if (child == 0) {
    cost = measure(tool, adapters);
    _exit(write(ends[1], &cost, sizeof cost) == sizeof cost ? 0 : 1);
  }
  close(ends[1]);
  if (read(ends[0], &cost, sizeof cost) != sizeof cost) cost = {};
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return cost;
}

bool run(const Tool& tool, unsigned adapters) {
  std::vector<Cost> costs;
  for (const unsigned size : {adapters / 4, adapters, adapters * 4}) {
    const Cost cost = costs.emplace_back(measure_in_child(tool, size));
    fmt::print("{:<18}{:>9}{:>10.3f}{:>10.1f}{}\n", tool.name, size, cost.seconds, cost.mebibytes,
               cost.is_right ? "" : "  wrong answer");
  }
  const bool is_fast = costs[1].seconds <= adapters * kTargetSecondsPerAdapter;
  const bool is_linear = costs[2].seconds <= costs[0].seconds * 16 * kMaxGrowth &&
                         costs[2].mebibytes <= costs[0].mebibytes * 16 * kMaxGrowth;
  if (!is_fast) fmt::print("{}: slower than a second for {} adapters\n", tool.name, kDefaultAdapters);
  if (!is_linear) fmt::print("{}: the cost grows faster than the size\n", tool.name);
  return is_fast && is_linear && std::ranges::all_of(costs, &Cost::is_right);
}

}  // namespace
}  // namespace sc::topo

int main(int argc, char** argv) {
  using namespace sc::topo;
  const unsigned adapters = argc > 1 ? sc::parse_number<unsigned>(argv[1]).value_or(0) : kDefaultAdapters;
  // Four times as many must still fit in a subnet's 49,151 LIDs.
  if (adapters < 400 || adapters > 11'000) {
    std::fputs("usage: fabric_bench [ADAPTERS], from 400 to 11000\n", stderr);
    return 2;
  }
  fmt::print("{:<18}{:>9}{:>10}{:>10}\n", "output of", "adapters", "seconds", "peak MiB");
  bool passed = true;
  for (const Tool& tool : {Tool{"ibnetdiscover", as_topology}, Tool{"ibnetdiscover -p", as_port_report},
                           Tool{"iblinkinfo", as_link_info}}) {
    passed = run(tool, adapters) && passed;
  }
  return passed ? 0 : 1;
}
