#include "scored/keeper/scan/script_check.hpp"

#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "scored/keeper/scan/job_files.hpp"

namespace sc {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kCheckedBytes = 1024;

// Finds a program as execvp would.
Path find_program(const Path& name, const Path& directory, const Variables& variables) {
  if (name.has_parent_path()) return directory / name;
  const std::string folders = variables.contains("PATH") ? value_of(variables, "PATH") : "/bin:/usr/bin";
  for (const auto folder : split(folders, ':')) {
    Path path = directory / folder / name;
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

bool is_shell(const Path& program) {
  const auto shells = {"sh"sv, "bash"sv, "dash"sv, "zsh"sv, "ksh"sv};
  return std::ranges::find(shells, program.filename().native()) != shells.end();
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

ScriptVerdict check_program(const std::string& name, const Path& path) {
  const std::string start = read_start(path, kCheckedBytes);
  const std::string shown = printable(shell_quote(path.lexically_normal().native()), 500);
  // The kernel would not see the #!, so the shell would run the text, whatever its language.
  if (start.starts_with("\xEF\xBB\xBF#!")) {
    return {
        name,
        fmt::format(
            R"(a byte-order mark comes before its #!; remove that with `sed -i '1s/^\xEF\xBB\xBF//; s/\r$//' {}`)",
            shown),
        kExitNotExecutable};
  }
  if (start.starts_with("\xFF\xFE#\0!\0"sv) || start.starts_with("\xFE\xFF\0#\0!"sv))
    return {name, "it is saved as UTF-16; save it as UTF-8, with no byte-order mark", kExitNotExecutable};
  if (!first_line(start).ends_with('\r') || start.find('\0') != std::string::npos) return {};
  // If there is no #!, or it ends in an option as in `#!/usr/bin/perl -w`, the carriage return may do no harm.
  const bool is_certain = start.starts_with("#!") && first_line(start).find(" -") == std::string_view::npos;
  return {name, fmt::format(R"(it has Windows line ends (CRLF); convert it with `sed -i 's/\r$//' {}`)", shown),
          is_certain ? kExitNotFound : 0};
}

ScriptVerdict check_interpreter(const std::string& name, const Path& path, const Path& directory) {
  const std::string start = read_start(path, kCheckedBytes);
  if (!start.starts_with("#!")) return {};
  const std::string_view line = trim(first_line(start).substr(2));
  const std::string_view interpreter = line.substr(0, line.find_first_of(" \t"));
  if (interpreter.empty() || is_file(directory / interpreter)) return {};
  return {name,
          fmt::format("its interpreter, {}, is missing there; install that, or change the script's #! line",
                      printable(interpreter, 200)),
          kExitNotFound};
}

// Looks for the script of a command such as `python3 -u train.py`. Its interpreter would not say which node
// lacks it.
ScriptVerdict check_script_argument(const Words& argv, const Path& directory) {
  if (!is_shell(argv.front()) && !Path(argv.front()).filename().native().starts_with("python")) return {};
  for (std::size_t at = 1; at < argv.size(); ++at) {
    const std::string& word = argv[at];
    const bool is_option = word.starts_with('-');
    if (is_option && word.find_first_of("cm") == std::string::npos) continue;
    const bool is_script = !is_option && (at == 1 || word.ends_with(".py") || word.ends_with(".sh"));
    if (!is_script || access((directory / word).c_str(), F_OK) == 0) break;
    return {word, "it is missing there; --send brings it if it is in the current folder, and is not ignored"};
  }
  return {};
}

}  // namespace

ScriptVerdict check_script(const Words& argv, const Path& directory, const Variables& variables, bool on_host) {
  const std::string& name = argv.front();
  const Path path = on_host ? find_program(name, directory, variables) : directory / name;
  if (ScriptVerdict verdict = check_program(name, path); !verdict.fault.empty()) {
    if (!on_host) verdict.exit_code = 0;
    return verdict;
  }
  // The script may also be run by a wrapper or a shell, which would say only that it found no command.
  for (std::size_t at = 1; at < std::min<std::size_t>(argv.size(), 16); ++at) {
    const Path script = directory / argv[at];
    const bool is_run =
        is_shell(argv[at - 1]) || (access(script.c_str(), X_OK) == 0 && argv[at].starts_with("./"));
    if (!is_run) continue;
    ScriptVerdict verdict = check_program(argv[at], script);
    verdict.exit_code = 0;
    if (!verdict.fault.empty()) return verdict;
  }
  if (!on_host) return {};
  const ScriptVerdict verdict = check_interpreter(name, path, directory);
  return verdict.fault.empty() ? check_script_argument(argv, directory) : verdict;
}

}  // namespace sc
