// scfabric does the fabric work that can block or exit. `score` and scored run it under a deadline.
#include <array>

#include "libbase/text/text.hpp"
#include "scfabric/protocol/subcommands.hpp"

namespace sc {
namespace {

struct Subcommand {
  std::string_view name;
  int (*run)(const Words& arguments);
};

int print_version(const Words& /*arguments*/) { return answer("scfabric " SCOREWATCH_VERSION "\n"); }

constexpr std::array kSubcommands{
    Subcommand{"--version", print_version}, Subcommand{"bench", serve_bench},
    Subcommand{"probe", serve_probes},      Subcommand{"survey", run_survey},
    Subcommand{"subnets", run_subnets},     Subcommand{"manager", run_manager},
};

int dispatch(const Words& words) {
  for (const auto& [name, run] : kSubcommands) {
    if (!words.empty() && words.front() == name) return run(Words(words.begin() + 1, words.end()));
  }
  return refuse("scfabric: score and scored start this program; to look at a fabric, use `score fabric`");
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  sc::ensure_standard_streams();
  return sc::dispatch(sc::Words(argv + 1, argv + argc));
} catch (const std::exception& error) {
  return sc::refuse(error.what(), sc::kExitFailure);
}
