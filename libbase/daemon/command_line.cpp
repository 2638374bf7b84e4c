#include "libbase/daemon/command_line.hpp"

#include <CLI/CLI.hpp>

#include "libbase/exit_codes.hpp"
#include "libbase/text/help_layout.hpp"

namespace sc {
namespace {

constexpr unsigned kMaxKeptLogs = 1000;

Result<LogSettings> read_log_options(const CLI::App& app) {
  LogSettings settings;
  for (const std::string& text : app["--log"]->results()) settings.file = text;
  for (const std::string& text : app["--log-format"]->results()) {
    if (text != "text" && text != "json")
      return fail(R"(--log-format "{}" must be text or json)", printable(text));
    settings.json = text == "json";
  }
  for (const std::string& text : app["--log-size"]->results()) {
    const auto size = parse_size(text);
    if (!size) return fail(R"(--log-size "{}" {})", printable(text), size.error().message);
    settings.rotation.max_bytes = *size;
  }
  for (const std::string& text : app["--log-keep"]->results()) {
    settings.rotation.keep = parse_number<unsigned>(text).value_or(0);
    if (settings.rotation.keep == 0 || settings.rotation.keep > kMaxKeptLogs)
      return fail(R"(--log-keep "{}" must be from 1 to {})", printable(text), kMaxKeptLogs);
  }
  return settings;
}

}  // namespace

Result<DaemonArguments> parse_daemon_arguments(const DaemonKind& kind, int argc, char** argv) {
  DaemonArguments arguments;
  CLI::App app(kind.summary, kind.program);
  use_help_layout(app);
  app.set_version_flag("--version", kind.program + " " + SCOREWATCH_VERSION);
  app.add_option("-c,--config", arguments.config_file, "The cluster's config")->type_name("FILE");
  app.add_option("--log", "Append the log here, not to standard error")->type_name("FILE");
  app.add_option("--log-format", "How to write a line (default: text)")->type_name("text|json");
  app.add_option("--log-size", "Rotate the file at this size, or never for 0 (default: 64MiB)")
      ->type_name("SIZE");
  app.add_option("--log-keep", "How many rotated files to keep (default: 4)")->type_name("N");
  if (kind.is_node)
    app.add_option("--name", arguments.node, "This node's name (default: the host's)")->type_name("NODE");
  for (const DaemonOption& option : kind.options) {
    if (option.value_name.empty()) {
      app.add_flag(option.name, option.help);
    } else {
      app.add_option(option.name, option.help)->type_name(option.value_name);
    }
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : kExitUsage);
  }

  const auto log_settings = read_log_options(app);
  if (!log_settings) return fail(log_settings.error());
  arguments.log = *log_settings;
  for (const DaemonOption& option : kind.options)
    arguments.option_values[option.name] = app[option.name]->results();
  return arguments;
}

Result<Config> apply_daemon_options(const DaemonKind& kind, const DaemonArguments& arguments, Config config) {
  for (const DaemonOption& option : kind.options) {
    if (!option.apply) continue;
    for (const std::string& value : arguments.option_values.at(option.name)) {
      const auto applied = option.apply(value, config);
      if (!applied) return fail("{} {} {}", option.name, printable(value), applied.error().message);
    }
  }
  return config;
}

}  // namespace sc
