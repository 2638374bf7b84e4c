#include "score/run/job_file.hpp"

#include <algorithm>

#include "libbase/config/config_table.hpp"
#include "libbase/text/hostlist.hpp"
#include "libbase/text/line_pattern.hpp"
#include "libcomm/job/roles.hpp"
#include "score/client/option_numbers.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxJobFileBytes = kMiB;
constexpr Duration kDefaultReadyTimeout = 10min;

// Returns the key as the table spells it, since "-" and "_" are both usual between words.
std::string spelling(const ConfigTable& table, const std::string& key) {
  for (const std::string& other : {replace_all(key, "-", "_"), replace_all(key, "_", "-")}) {
    if (table.has(other)) return other;
  }
  return key;
}

// Returns the one of an option's long names that the table uses, or else the usual one.
std::string key_in(const ConfigTable& table, const RunOption& option) {
  for (const std::string_view flag : split(option.flags, ',')) {
    if (!flag.starts_with("--")) continue;
    if (std::string key = spelling(table, std::string(flag.substr(2))); table.has(key)) return key;
  }
  return option.key();
}

void read_option(ConfigTable& table, const RunOption& option, FileSection& section) {
  const std::string key = key_in(table, option);
  if (table.has(key)) section.places[option.key()] = table.place(key);
  if (option.value_name.empty()) {
    bool is_set = false;
    table.flag(key, is_set);
    if (is_set) section.options[option.key()] = {""};
    return;
  }
  RunOptions trial;
  const auto take = [&](const std::string& value) {
    section.options[option.key()].push_back(value);
    return option.set(trial, value);
  };
  if (option.repeat == RunOption::Repeat::kRefuse) return table.text(key, take);
  table.texts(key, take);
}

Result<> check_for_zero_byte(const std::string& text) {
  if (text.find('\0') != std::string::npos)
    return fail("has a zero byte, which no program can be given; remove it");
  return {};
}

void read_command(ConfigTable& table, FileSection& section) {
  if (table.has("command") && !table.is_list("command")) section.command = {"/bin/sh", "-c"};
  table.texts("command", [&](const std::string& word) {
    section.command.push_back(word);
    return check_for_zero_byte(word);
  });
  if (!table.has("command")) return;
  section.places["command"] = table.place("command");
  if (section.command.empty() ||
      trim(table.is_list("command") ? section.command.front() : section.command.back()).empty())
    table.reject("command", R"(is empty; give a list such as ["python", "train.py"], or a line for sh)");
}

void read_environment(ConfigTable& table, FileSection& section) {
  ConfigTable variables = table.section("env");
  for (const std::string& name : variables.keys()) {
    variables.text(name, [&](const std::string& value) -> Result<> {
      if (name.empty() || name.find('=') != std::string::npos)
        return fail(R"(is no variable; write NAME = "value")");
      section.environment.push_back(fmt::format("{}={}", name, value));
      return check_for_zero_byte(section.environment.back());
    });
  }
}

void read_readiness(ConfigTable& table, pb::JobRole& role) {
  pb::Readiness& tests = *role.mutable_readiness();
  table.text("port", [&](const std::string& text) {
    return parse_between(text, 1, 65535).map([&](std::uint32_t port) { tests.set_port(port); });
  });
  table.text(spelling(table, "ready_http"), [&](const std::string& address) -> Result<> {
    tests.set_http(address);
    if (address.starts_with('/') && tests.port() == 0)
      return fail("is a path, so the role needs a `port`; add one");
    if (address.starts_with('/') || address.starts_with("http://") || address.starts_with("https://"))
      return {};
    return fail(R"(is no address; give a path such as "/health", or a whole "http://..." URL)");
  });
  table.text(spelling(table, "ready_command"), [&](const std::string& command) -> Result<> {
    tests.set_command(command);
    if (trim(command).empty()) return fail("is empty; give a shell command");
    return {};
  });
  table.text(spelling(table, "ready_line"), [&](const std::string& expression) -> Result<> {
    tests.set_line(expression);
    if (expression.empty()) return fail("is empty; give a regular expression");
    return LinePattern::compile(expression).map([](const LinePattern& /*valid*/) {});
  });
  // A role without a test is ready when it has finished, which may rightly take days.
  Duration limit = is_checked(role) ? kDefaultReadyTimeout : 0s;
  table.duration(spelling(table, "ready_timeout"), 0s, limit);
  tests.set_timeout(limit.count());
}

Words read_names(std::vector<ConfigTable>& tables) {
  Words names;
  for (ConfigTable& table : tables) {
    table.require("name", R"(name = "server", or whatever the role is)");
    std::string own;
    table.text("name", [&](const std::string& name) -> Result<> {
      own = name;
      if (std::ranges::count(names, variable_suffix(name), variable_suffix) > 0)
        return fail("is that of an earlier role; give each its own");
      return check_role_name(name);
    });
    names.push_back(own);
  }
  return names;
}

void read_links(ConfigTable& table, const Words& names, pb::JobRole& role) {
  const auto find = [&](const std::string& name) -> Result<RoleIndex> {
    const auto found = std::ranges::find(names, name);
    if (name == role.name()) return fail("names the role itself; name another");
    if (found != names.end()) return static_cast<RoleIndex>(found - names.begin());
    if (const auto meant = closest_word(name, names))
      return fail(R"(names no role; did you mean "{}"?)", *meant);
    return fail("names no role; the roles are {}", join(names, ", "));
  };
  table.texts("after", [&](const std::string& name) {
    return find(name).map([&](RoleIndex other) {
      if (std::ranges::count(role.after(), other) == 0) role.add_after(other);
    });
  });
  table.text("beside", [&](const std::string& name) {
    return find(name).map([&](RoleIndex other) { role.set_beside(other); });
  });
  table.texts("on", [&](const std::string& list) -> Result<> {
    if (role.has_beside()) return fail("cannot go with `beside`; give one of them");
    if (trim(list).empty()) return fail("is empty; name a node");
    return expand_hostlist(list).map([&](const Words& nodes) {
      role.mutable_options()->mutable_node_list()->Add(nodes.begin(), nodes.end());
    });
  });
}

// In TOML, a key below a [[role]] belongs to that role, however it is indented.
void refuse_in_role(ConfigTable& table, const std::string& key) {
  if (!table.has(key)) return;
  table.pass_over(key);
  table.reject(key, "is a setting of the whole job; move it above the first [[role]]");
}

FileRole read_role(ConfigTable& table, const std::string& name, const Words& names) {
  FileRole read;
  read.place = table.place("name");
  read.role.set_name(name);
  table.require("command", R"(command = ["program", "argument"])");
  read_command(table, read);
  read_environment(table, read);
  bool is_service = false;
  table.flag("service", is_service);
  read.role.set_is_service(is_service);
  read_links(table, names, read.role);
  read_readiness(table, read.role);
  for (const RunOption& option : run_option_table()) {
    if (is_role_option(option.key())) {
      read_option(table, option, read);
    } else if (option.key() != "name" && option.key() != "after") {
      // A role has those two keys too, with meanings of its own.
      refuse_in_role(table, key_in(table, option));
    }
  }
  refuse_in_role(table, spelling(table, "one_world"));
  table.finish();
  return read;
}

void check_cycles(const JobFile& file, std::vector<ConfigTable>& tables) {
  pb::JobSpec linked;
  for (const FileRole& role : file.roles) *linked.add_roles() = role.role;
  for (const auto& [link, key] :
       {std::pair(RoleLink::kAfter, "after"), std::pair(RoleLink::kBeside, "beside")}) {
    if (const auto role = find_cycle(linked, link))
      tables[*role].reject(key, "leads back to this role in a circle; take one link out");
  }
}

}  // namespace

bool is_role_option(std::string_view key) {
  static const Words kKeys{"nodes",         "ranks",        "ranks-per-node",  "gpus-per-rank",
                           "cpus-per-rank", "bind",         "stop-signal",     "stop-grace",
                           "mpi",           "hang-timeout", "startup-timeout", "progress-regex",
                           "probe",         "notify",       "container",       "container-arg",
                           "cleanup"};
  return std::ranges::count(kKeys, key) > 0;
}

Result<JobFile> parse_job_file(std::string_view bytes, const Path& path) {
  const auto document = parse_toml(bytes, path);
  if (!document) return fail(document.error());
  JobFile file;
  file.path = path;
  ConfigProblems problems{path, {}, {}};
  ConfigTable top(&*document, "", problems);

  std::vector<ConfigTable> tables = top.sections("role");
  if (std::ssize(tables) > kMaxRoles)
    return fail("{}: a job may have {} roles at most", tables.back().place("name"), kMaxRoles);
  read_command(top, file);
  if (!tables.empty() && top.has("command"))
    top.reject("command", "cannot go with [[role]]; give each role its own");
  read_environment(top, file);
  top.flag(spelling(top, "one_world"), file.one_world);
  top.text("config", [&](const std::string& config) {
    file.config = config;
    return Result<>();
  });
  for (const RunOption& option : run_option_table()) {
    if (option.key() != "file") read_option(top, option, file);
  }
  top.finish();

  const Words names = read_names(tables);
  for (ConfigTable& table : tables) file.roles.push_back(read_role(table, names[file.roles.size()], names));
  check_cycles(file, tables);
  if (auto problem = problems.first()) return fail(std::move(*problem));
  return file;
}

Result<JobFile> load_job_file(const Path& path) {
  return read_file(path, kMaxJobFileBytes).and_then([&](const std::string& bytes) {
    return parse_job_file(bytes, path);
  });
}

}  // namespace sc
