// The options of `score fabric`. They have a file of their own because CLI11 is slow to compile.
#include <CLI/CLI.hpp>

#include "libbase/text/help_layout.hpp"
#include "score/client/report.hpp"
#include "score/fabric/commands.hpp"

namespace sc {
namespace {

class FabricCommandLine {
 public:
  FabricCommandLine() {
    use_help_layout(app_);
    app_.require_subcommand(0, 1);
    add_views();
    add_plan();
    add_bench();
  }

  int run(const Words& arguments) {
    if (arguments.empty()) {
      (void)write_all(STDERR_FILENO, app_.help());
      return kExitUsage;
    }
    const std::string& name = arguments.front();
    const bool is_known = actions_.contains(name);
    if (!is_known && name != "-h" && name != "--help") return report(unknown_subcommand(name), kExitUsage);
    try {
      app_.parse(Words(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return print_result(app_.help());
      return report({fmt::format("{}; see `score fabric {}--help`", error.what(), is_known ? name + " " : "")},
                    kExitUsage);
    }
    return actions_.at(name)();
  }

 private:
  static CLI::Option* option(CLI::App& command, const std::string& names, const std::string& value_name,
                             std::string& target, const std::string& help) {
    const auto is_given = [](const std::string& value) {
      return std::string(value.empty() ? "it is empty" : "");
    };
    return command.add_option(names, target, help)->type_name(value_name)->default_str(target)->check(is_given);
  }

  CLI::App& add(const std::string& name, const std::string& summary, std::function<int()> action) {
    actions_[name] = std::move(action);
    return *app_.add_subcommand(name, summary);
  }

  CLI::App& add_with_source(const std::string& name, const std::string& summary, std::function<int()> action) {
    CLI::App& command = add(name, summary, std::move(action));
    command.add_option("FILE", source_.files, "Saved output or netplan files; - is standard input")
        ->type_name("");
    option(command, "-c,--config", "FILE", source_.config, "The cluster's config");
    command.add_flag("--local", source_.local, "Look at this host alone, with no daemon");
    option(command, "--sysfs", "DIR", source_.sysfs, "The same, with DIR in place of /sys");
    command.footer(
        "With no FILE, it looks at the live cluster. A FILE holds netplan, or what ibstat, ibstatus, sminfo,\n"
        "ibv_devinfo, `rdma link`, iblinkinfo, ibnetdiscover, ibdev2netdev, `nmcli device` or\n"
        "`score fabric show --json` printed.");
    return command;
  }

  void add_views() {
    add_with_source("show", "List the adapters, links and subnet managers", [this] {
      return show_fabric(source_, json_);
    }).add_flag("--json", json_, "Print one JSON object");

    CLI::App& check = add_with_source("check", "Find faults, and say how to fix them",
                                      [this] { return check_fabric(source_, check_); });
    check.add_flag("--json", check_.json, "Print one JSON object");
    option(check, "--save", "FILE", check_.save, "Keep this wiring as known good");
    option(check, "--against", "FILE", check_.against, "Compare with a known good wiring");

    CLI::App& map = add_with_source("map", "Draw the fabric, with its faults marked",
                                    [this] { return map_fabric(source_, map_); });
    option(map, "--format", "text|dot|svg", map_.format, "Default: as the name of --out ends, or text");
    option(map, "-o,--out", "FILE", map_.out, "Write here, not to standard output");
    option(map, "--against", "FILE", map_.against, "Also mark what differs from a known good wiring");
    map.add_flag("--unfolded", map_.unfolded, "Draw every host and switch, however many");
  }

  void add_plan() {
    CLI::App& plan = add("plan", "Write netplan files, a cabling table and cluster.toml",
                         [this] { return plan_fabric(plan_); });
    topo::PlanRequest& request = plan_.request;
    option(plan, "SHAPE", "", request.shape, "pair, ring or switch")->required();
    option(plan, "--nodes", "NAME[=N],...", request.nodes, "In ring order; N ends the node's addresses")
        ->required();
    option(plan, "-o,--out", "DIR", plan_.out, "Where the files go")->required();
    option(plan, "--profile", "dgx-spark", request.profile, "Hardware whose interface names are known");
    option(plan, "--ports", "0|1|0,1", request.ports,
           "The profile's ports to use (default: 0; both in a ring)");
    option(plan, "--interfaces", "NAME,...", request.interfaces,
           "For other hardware, one for each port; + joins twins");
    option(plan, "--first-subnet", "SUBNET", request.first_subnet, "The others follow it");
    option(plan, "--mtu", "N", request.mtu, "Of every interface");
    plan.add_flag("--force", plan_.force, "Replace the files of an earlier plan");
    plan.footer(
        "Example: score fabric plan ring --profile dgx-spark --nodes spark1=20,spark2=30,spark3=40 --out ring");
  }

  void add_bench() {
    CLI::App& bench = add("bench", "Measure RDMA reads over each cable",
                          [this] { return bench_fabric(source_.config, bench_); });
    option(bench, "-c,--config", "FILE", source_.config, "The cluster's config");
    option(bench, "-w,--nodes", "NODES", bench_.nodes, "Only the paths among these, such as n[1-4]");
    option(bench, "--time", "DURATION", bench_.time, "How long to read in each direction");
    bench.add_flag("--json", bench_.json, "Print one JSON object");
  }

  Error unknown_subcommand(const std::string& name) const {
    Words known;
    for (const auto& entry : actions_) known.push_back(entry.first);
    const auto meant = closest_word(name, known);
    return {fmt::format(
        R"(there is no subcommand "fabric {}"; {})", name,
        meant ? fmt::format("did you mean `score fabric {}`?", *meant) : "see `score fabric --help`")};
  }

  CLI::App app_{"Plans, checks and draws a RoCE or InfiniBand fabric.", "score fabric"};
  std::map<std::string, std::function<int()>> actions_;
  FabricSource source_;
  bool json_ = false;
  CheckOptions check_;
  MapOptions map_;
  PlanOptions plan_;
  BenchOptions bench_;
};

}  // namespace

int run_fabric_command_line(const Words& arguments) { return FabricCommandLine().run(arguments); }

}  // namespace sc
