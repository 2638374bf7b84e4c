#include "tests/cluster/harness/ib_simulator.hpp"

#include <algorithm>

#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr std::string_view kSubnet = R"(Switch 8 "sw1"
[1] "n1"[1]
[2] "n2"[1]
[3] "n3"[1]

Hca 1 "n1"
[1] "sw1"[1]

Hca 1 "n2"
[1] "sw1"[2]

Hca 1 "n3"
[1] "sw1"[3]
)";

// Finds the preloaded library that turns a program's use of an adapter into messages to ibsim.
Path find_shim() {
  for (const auto& name : list_folder("/usr/lib")) {
    Path shim = Path("/usr/lib") / name / "umad2sim/libumad2sim.so";
    if (access(shim.c_str(), R_OK) == 0) return shim;
  }
  return {};
}

Process start_simulator(const Pipe& console) {
  write_file("subnet.net", kSubnet);
  return Process(words("stdbuf -oL ibsim -s subnet.net"), {.in = console.read_end.get(), .log = "ibsim"});
}

}  // namespace

bool IbSimulator::is_installed() {
  return !find_shim().empty() && std::ranges::all_of(words("ibsim opensm sminfo"), [](const std::string& name) {
    return run({"sh", "-c", "command -v " + name}).code == 0;
  });
}

IbSimulator::IbSimulator() : console_(must(make_pipe())), simulator_(start_simulator(console_)) {
  // libibnetdisc leaks a few blocks, even after ibnd_destroy_fabric().
  const Path leaks = std::filesystem::absolute("known-leaks");
  write_file(leaks, "leak:libibnetdisc\n");
  // The shim's read() copies 320 bytes out of its own buffer of 288, which ASan would charge to our program.
  install_script("on-ib",
                 fmt::format(R"(node=$1; shift
export ASAN_OPTIONS=$ASAN_OPTIONS:replace_intrin=0 LSAN_OPTIONS=suppressions={}:print_suppressions=0
exec nsenter --net=/proc/{}/ns/net env SIM_HOST="$node" LD_PRELOAD={} OSM_CACHE_DIR=home OSM_TMP_DIR=home "$@")",
                             shell_quote(leaks.native()), simulator_.pid(), shell_quote(find_shim().native())));
  simulator_.await_out("Network simulator ready");
}

Outcome IbSimulator::run_on(const std::string& node, std::string_view command_line) {
  return run(Words{"on-ib", node} + words(command_line));
}

Process IbSimulator::start_opensm(const std::string& node, std::string_view state, int priority) {
  // With these settings, a standby takes over after two polls of a second each, rather than after 40 s.
  write_file("opensm.conf", "sminfo_polling_timeout 1000\npolling_retry_number 2\n");
  Process opensm(words(
      fmt::format("on-ib {0} stdbuf -oL opensm -F opensm.conf -p {1} -f logs/opensm-{0}", node, priority)));
  opensm.await_out(fmt::format("Entering {} state", state));
  await("the ports to be active", [&] { return contains(run_on(node, "ibstat").out, "State: Active"); });
  return opensm;
}

void IbSimulator::tell(const std::string& line) const {
  must(write_all(console_.write_end.get(), line + "\n"));
}

}  // namespace sc::test
