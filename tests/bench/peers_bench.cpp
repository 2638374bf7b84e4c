// Runs Scorewatch and its peers in turn, on the same hosts.
//
//   sudo scripts/bench [WORK [NODES]]
#include "libbase/exit_codes.hpp"
#include "libbase/text/text.hpp"
#include "tests/bench/peers/launchers.hpp"
#include "tests/bench/peers/works.hpp"
#include "tests/cluster/harness/program.hpp"

namespace sc::test {
namespace {

struct Work {
  std::string_view name;
  void (*run)(int nodes);
  std::vector<int> sizes;
};

int run_works(const Words& arguments) {
  const std::vector<Work> works{{"launch", compare_launch, {4, 16, 64}},
                                {"mpi", compare_mpi_start, {16}},
                                {"array", compare_array, {4}},
                                {"kill", compare_killed_rank, {4}},
                                {"cut", compare_cut_node, {4, 64}},
                                {"output", compare_output, {4}},
                                {"ddp-kill", compare_training_after_kill, {3}},
                                {"ddp-cut", compare_training_after_loss, {3}},
                                {"ddp-imports", compare_training_beside_imports, {2}},
                                {"idle", compare_idle_node, {1}},
                                {"watcher", [](int nodes) { measure_watcher(nodes, false); }, {500, 2000}},
                                {"watcher-busy", [](int nodes) { measure_watcher(nodes, true); }, {500, 2000}}};
  const int size = arguments.size() == 2 ? parse_number<int>(arguments[1]).value_or(0) : 0;
  std::vector<std::function<int()>> parts{[] {
    print_versions();
    return 0;
  }};
  Words names;
  for (const Work& work : works) {
    names.emplace_back(work.name);
    if (!arguments.empty() && arguments.front() != work.name) continue;
    for (const int nodes : size > 0 ? std::vector{size} : work.sizes)
      parts.emplace_back([&work, nodes] {
        work.run(nodes);
        return 0;
      });
  }
  if (parts.size() > 1 && (arguments.size() < 2 || size > 0)) return run_on_hosts("peers_bench", parts);
  fmt::print(stderr, "usage: peers_bench [{} [NODES]]\n", join(names, "|"));
  return kExitUsage;
}

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) { return sc::test::run_works({argv + 1, argv + argc}); }
