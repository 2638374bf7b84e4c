// Describes the options of `score run` in one table, and turns their values into a job.
//
// To add a job option, add a field to JobSpec in libcomm/proto/job.proto and a row to the table in
// run_options.cpp. The row gives the option its parsing, its error messages and its line in --help.
#pragma once

#include <functional>
#include <map>

#include "libcomm/proto/job.pb.h"
#include "score/folders/sent_listing.hpp"
#include "score/hosts/hosts.hpp"

namespace sc {

struct RunOptions {
  pb::JobSpec job;
  HostOptions hosts;
  std::optional<std::string> local, output, file;
  bool label = false;
  bool verbose = false;
  bool dry_run = false;
  bool send = false;
  std::uint64_t send_limit = kDefaultSendLimit;
  std::optional<Listing> sent;  // What --send takes, once the folder has been looked at.
};

// One row of the table.
struct RunOption {
  // Stores one value. An error continues a sentence about the value, as in "has no unit".
  using Setter = std::function<Result<>(RunOptions&, const std::string& value)>;
  // Says what it means to give the option several times.
  enum class Repeat : std::uint8_t { kRefuse, kJoinWithCommas, kSetEach };

  std::string flags;       // Such as "-N,--nodes". The last one must be long.
  std::string value_name;  // Empty if the option takes no value.
  std::string help;
  Setter set;
  Repeat repeat = Repeat::kRefuse;

  // Returns the last flag without its dashes, such as "nodes".
  std::string key() const { return flags.substr(flags.rfind("--") + 2); }
};

// The options that the user gave, by key, as they were typed. A flag has one empty value.
using OptionValues = std::map<std::string, Words>;
// Where a job file has each option, by key, as in "job.toml:3".
using OptionPlaces = std::map<std::string, std::string>;

// Returns the rows in the order of --help.
const std::vector<RunOption>& run_option_table();
// Parses and checks the values. An error names the option and its value.
Result<RunOptions> read_options(const OptionValues& given, const OptionPlaces& places = {});
// Does the same, and adds the command.
Result<RunOptions> read_run_options(const OptionValues& given, const Words& command);
// Reads the options that name hosts, for the other subcommands that take them. `given` must hold no others.
HostOptions read_host_options(const OptionValues& given);

}  // namespace sc
