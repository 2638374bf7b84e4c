// The command line that the three daemons have in common.
#pragma once

#include <functional>
#include <map>

#include "libbase/config/config.hpp"
#include "libbase/log/log.hpp"

namespace sc {

// An option that only one daemon has.
struct DaemonOption {
  std::string name;
  std::string help;
  std::string value_name;  // It is empty for a flag.
  // Applies the value to the config, unless it is null. An error's message is meant to follow the option's name
  // and value.
  std::function<Result<>(const std::string& value, Config& config)> apply;
};

// Describes how one daemon differs from the others.
struct DaemonKind {
  std::string program;
  std::string summary;
  std::function<Result<std::string>(const Path&)> read_key;
  bool is_node = false;      // A node's daemon takes --name.
  bool is_observer = false;  // No heartbeat depends on an observer, so it keeps an ordinary CPU priority.
  std::vector<DaemonOption> options;
};

struct DaemonArguments {
  std::string config_file;
  std::string node;
  LogSettings log;
  std::map<std::string, Words> option_values;  // By the name of each DaemonOption.
};

// Exits after --help or --version, and on a malformed command line. Returns an error for a bad value.
Result<DaemonArguments> parse_daemon_arguments(const DaemonKind& kind, int argc, char** argv);

// Returns the config with the daemon's own options applied to it.
Result<Config> apply_daemon_options(const DaemonKind& kind, const DaemonArguments& arguments, Config config);

}  // namespace sc
