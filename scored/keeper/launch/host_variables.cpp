#include "scored/keeper/launch/host_variables.hpp"

#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>

#include "libbase/os/process.hpp"
#include "libcomm/job/job_variables.hpp"
#include "scored/attempt/job_account.hpp"

namespace sc {
namespace {

bool describes_the_login(const std::string& name, const std::string& value) {
  const auto prefixes = {"SSH_", "SUDO_", "XDG_SESSION_", "DBUS_SESSION_", "TMUX"};
  const auto names = {"MAIL",     "STY",      "GPG_TTY",       "GPG_AGENT_INFO", "WAYLAND_DISPLAY",
                      "XDG_SEAT", "XDG_VTNR", "INVOCATION_ID", "JOURNAL_STREAM"};
  // A display such as ":0" may well mean each node's own screen, but one on localhost is an ssh tunnel.
  if (name == "DISPLAY") return value.starts_with("localhost:");
  return std::ranges::find(names, name) != names.end() ||
         std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

class VariableFitter {
 public:
  VariableFitter(Variables& variables, const std::optional<Account>& account)
      : variables_(variables), account_(account), uid_(account ? account->uid : geteuid()) {}

  void fit_user(const Login& login, bool same_user) {
    const std::string old_home = value_of(variables_, "HOME");
    if (!same_user) {
      variables_["USER"] = login.name;
      variables_["LOGNAME"] = login.name;
      variables_.erase("USERNAME");
    }
    if (!same_user || (variables_.contains("SHELL") && access(variables_["SHELL"].c_str(), X_OK) != 0))
      variables_["SHELL"] = login.shell;
    if (same_user && (old_home.empty() || can_enter(old_home))) return;
    const std::string home = own_value("HOME").empty() ? login.home : own_value("HOME");
    variables_["HOME"] = home;
    if (home == old_home || old_home.empty()) return;
    std::erase_if(variables_, [&](const auto& entry) {
      const auto& [name, value] = entry;
      return (name.starts_with("XDG_") || name == "XAUTHORITY") && value.starts_with(old_home + "/");
    });
  }

  void fit_folders() {
    for (const char* name : {"TMPDIR", "TMP", "TEMP"}) {
      if (!variables_.contains(name) || can_enter(variables_[name])) continue;
      const std::string own = own_value(name);
      replace(name, can_enter(own) ? own : "");
    }
    const auto runtime = variables_.find("XDG_RUNTIME_DIR");
    if (runtime == variables_.end() || is_own(runtime->second)) return;
    const std::string usual = fmt::format("/run/user/{}", uid_);
    replace("XDG_RUNTIME_DIR", is_own(usual) ? usual : own_value("XDG_RUNTIME_DIR"));
  }

 private:
  bool can_enter(const std::string& folder) const { return check_entry(folder, account_) == 0; }
  bool is_own(const std::string& path) const {
    struct stat about{};
    return stat(path.c_str(), &about) == 0 && about.st_uid == uid_;
  }
  // Returns the daemon's own value of a variable, but only if the daemon runs as the job's user.
  std::string own_value(const char* name) const { return account_ ? "" : environment_value(name); }
  void replace(const char* name, const std::string& value) {
    variables_.erase(name);
    if (!value.empty()) variables_[name] = value;
  }

  Variables& variables_;
  const std::optional<Account>& account_;
  uid_t uid_;
};

}  // namespace

Login find_login(uid_t uid) {
  std::vector<char> buffer(16 * kKiB);
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) return {std::to_string(uid)};
  return {found->pw_name, found->pw_dir, *found->pw_shell == '\0' ? "/bin/sh" : found->pw_shell};
}

void fit_variables_to_host(pb::JobSpec& spec, const std::optional<Account>& account) {
  Variables variables = parse_variables(spec.environment());
  if (!variables.contains(kSubmitUserVariable)) return;
  const Login login = find_login(account ? account->uid : geteuid());
  const bool same_user = variables[kSubmitUserVariable] == login.name;
  if (same_user && value_of(variables, kSubmitHostVariable) == host_name()) return;

  std::erase_if(variables, [](const auto& entry) { return describes_the_login(entry.first, entry.second); });
  if (variables.contains("HOSTNAME")) variables["HOSTNAME"] = host_name();
  VariableFitter fitter(variables, account);
  fitter.fit_user(login, same_user);
  fitter.fit_folders();
  const Words entries = to_entries(variables);
  spec.mutable_environment()->Assign(entries.begin(), entries.end());
}

}  // namespace sc
