#include "score/setup/at_boot.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include "libbase/os/account.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "score/setup/cluster_files.hpp"
#include "score/setup/run_program.hpp"
#include "score/setup/unit_templates.hpp"

namespace sc {
namespace {

constexpr std::string_view kWrittenMark =
    "# Written by `score up --at-boot`; `score up --no-at-boot` undoes it.\n";
constexpr std::array kUnitPrograms{"scored", "scwatch", "scbcast"};
constexpr Duration kUserManagerLimit = 10s;

bool is_present(const Path& path) { return access(path.c_str(), F_OK) == 0; }
bool systemd_runs() { return is_present("/run/systemd/system"); }

// The script has the host's name in its own, because hosts may share a home, and so the user's units.
std::string script_prefix(const Path& config_file) { return config_file.native() + ".at-boot-"; }

Result<> write_boot_script(const Path& config_file, const std::string& node) {
  std::string script = fmt::format("#!/bin/sh\n{}", kWrittenMark);
  // These decide where the state folder is, and which programs the site's commands run.
  for (const char* name : {"HOME", "PATH", "XDG_STATE_HOME"}) {
    const std::string value = environment_value(name);
    script += value.empty() ? fmt::format("unset {}\n", name)
                            : fmt::format("export {}={}\n", name, shell_quote(value));
  }
  script += fmt::format("exec {} \"$@\"\n", shell_join({own_program(), "boot", config_file, node}));
  return put_file(script_prefix(config_file) + host_name(), script);
}

Path unit_file(const std::string& program) {
  const Path folder =
      geteuid() == 0 ? Path("/etc/systemd/system") : Path(environment_value("HOME")) / ".config/systemd/user";
  return folder / (program + ".service");
}

Path drop_in_file(const std::string& program) { return unit_file(program).concat(".d/at-boot.conf"); }

bool is_our_file(const Path& file) { return read_file(file).value_or("").starts_with(kWrittenMark); }

// Writes the unit, unless the package or the admin has provided it.
Result<> provide_unit(const std::string& program) {
  const Path file = unit_file(program);
  const auto has_it = [&](const char* prefix) {
    return is_present(prefix / Path("lib/systemd/system") / file.filename());
  };
  const bool is_packaged = geteuid() == 0 && std::ranges::any_of(std::array{"/", "/usr", "/usr/local"}, has_it);
  if (is_present(file) ? !is_our_file(file) : is_packaged) return {};
  std::string text(std::ranges::find(unit_templates(), program + ".service.in", &EmbeddedFile::name)->bytes);
  if (geteuid() != 0) text = replace_all(text, "multi-user.target", "default.target");
  // The drop-in has the command that counts.
  return put_file(file, std::string(kWrittenMark) + replace_all(text, "@bindir@", "/usr/bin"));
}

std::string drop_in_for(const Path& config_file, const std::string& program) {
  std::string path = script_prefix(config_file);
  for (const auto& [from, to] :
       {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"%", "%%"}, {"$", "$$"}})
    path = replace_all(path, from, to);
  const std::string script = fmt::format(R"(/bin/sh "{}%H")", path);
  // Which hosts are watchers can change, so every host has their units, and reads the config at boot.
  const std::string condition = program == "scored" ? "" : fmt::format("ExecCondition={} check\n", script);
  return fmt::format("{}[Unit]\nAfter=remote-fs.target\n\n[Service]\n{}ExecStart=\nExecStart={} run {}\n",
                     kWrittenMark, condition, script, program);
}

// Without lingering, a user's units run only while the user is logged in.
Result<> start_user_manager() {
  const std::string user = user_name(geteuid());
  if (!is_present(Path("/var/lib/systemd/linger") / user)) {
    const auto allowed = run_program({"loginctl", "--no-ask-password", "enable-linger", user});
    if (!allowed) return fail("{}; run `sudo loginctl enable-linger {}` there", allowed.error().message, user);
  }
  for (const TimePoint deadline = boot_now() + kUserManagerLimit;; std::this_thread::sleep_for(100ms)) {
    const auto answer = systemctl({"show", "--property=Version"});
    if (answer || boot_now() >= deadline) return answer.map([](const std::string& /*version*/) {});
  }
}

Result<> enable_units(const Path& config_file, const std::string& node) {
  if (!systemd_runs()) return fail("systemd is not running");
  if (auto started = geteuid() == 0 ? Result<>() : start_user_manager(); !started) return started;
  Words command{"enable"};
  for (const std::string program : kUnitPrograms) {
    if (program == "scored" && node.empty()) continue;
    auto written = provide_unit(program).and_then(
        [&] { return put_file(drop_in_file(program), drop_in_for(config_file, program)); });
    if (!written) return written;
    command.push_back(program);
  }
  return systemctl(command).map([](const std::string& /*said*/) {});
}

// Returns whether a unit is still active. Its files then stay, because systemd would forget its settings.
Result<bool> disable_units(const Path& config_file) {
  bool any_is_active = false;
  for (const std::string program : kUnitPrograms) {
    const Path drop_in = drop_in_file(program);
    if (!systemd_runs() || read_file(drop_in) != drop_in_for(config_file, program)) continue;
    if (const auto disabled = systemctl({"disable", program}); !disabled) return fail(disabled.error());
    if (systemctl({"is-active", program})) {
      any_is_active = true;
      continue;
    }
    unlink(drop_in.c_str());
    rmdir(drop_in.parent_path().c_str());
    if (is_our_file(unit_file(program))) unlink(unit_file(program).c_str());
    (void)systemctl({"daemon-reload"});
  }
  return any_is_active;
}

// Adds the line that runs the script to the crontab, or removes it. The user's other lines stay.
Result<> edit_crontab(const Path& config_file, bool adds) {
  auto before = run_program({"crontab", "-l"});
  if (!before && before.error().message.find("no crontab") != std::string::npos) before = "";
  // A crontab that cannot be read must not be replaced, and has no line of ours.
  if (!before) return adds ? fail(before.error()) : Result<>();
  const std::string line = replace_all(
      fmt::format("@reboot /bin/sh {}\n", shell_quote(script_prefix(config_file) + host_name())), "%", "\\%");
  if (adds == (before->find("\n" + line) != std::string::npos || before->starts_with(line))) return {};
  if (!before->empty() && !before->ends_with('\n')) *before += '\n';
  const std::string after = adds ? *before + line : replace_all("\n" + *before, "\n" + line, "\n").substr(1);
  return run_program({"crontab", "-"}, after).map([](const std::string& /*said*/) {});
}

}  // namespace

Result<std::string> enable_at_boot(const Path& config_file, const std::string& node) {
  if (const auto written = write_boot_script(config_file, node); !written) return fail(written.error());
  const auto by_units = enable_units(config_file, node);
  if (by_units) return geteuid() == 0 ? "systemd units" : "systemd user units";
  const auto by_cron = edit_crontab(config_file, true);
  if (by_cron) return "a line in the crontab";
  return fail(
      "cannot start the daemons at boot, neither by systemd ({}) nor by cron ({}); mend one of them, or have "
      "this host run `sh {}` at boot",
      by_units.error().message, by_cron.error().message, shell_quote(script_prefix(config_file) + host_name()));
}

Result<> disable_at_boot(const Path& config_file) {
  const auto is_in_use = disable_units(config_file);
  if (!is_in_use) return fail(is_in_use.error());
  return edit_crontab(config_file, false).map([&] {
    if (!*is_in_use) unlink((script_prefix(config_file) + host_name()).c_str());
  });
}

bool has_unit(const Path& config_file, const std::string& program) {
  if (!systemd_runs()) return false;
  const std::string shown =
      systemctl({"show", "--property=ExecStart,UnitFileState,ActiveState", program}).value_or("");
  const auto shows = [&](const std::string& text) { return shown.find(text) != std::string::npos; };
  const bool has_this_config =
      shows(" " + script_prefix(config_file)) || shows(" " + config_file.native() + " ");
  return has_this_config && (shows("UnitFileState=enabled") || shows("ActiveState=activ"));
}

Result<std::string> systemctl(Words arguments) {
  if (geteuid() != 0) {
    // A remote shell may not have set the variable by which systemctl finds the user's manager.
    setenv("XDG_RUNTIME_DIR", fmt::format("/run/user/{}", geteuid()).c_str(), 0);
    arguments.insert(arguments.begin(), "--user");
  }
  arguments.insert(arguments.begin(), {"systemctl", "--no-ask-password"});
  return run_program(arguments);
}

}  // namespace sc
