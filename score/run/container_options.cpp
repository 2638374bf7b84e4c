#include "score/run/container_options.hpp"

#include <algorithm>

#include "libbase/text/shell_split.hpp"

namespace sc {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

// Splits the command roughly as a shell would, so that a script for `sh -c` is searched too. The word ";"
// stands for the end of any command.
Words shell_words(const Words& command) {
  std::string line = join(command, " ");
  for (const char* end : {";", "&", "|", "\n", "(", ")", "`"}) line = replace_all(line, end, " ; ");
  // What is in quotes may be a command too, as in `ssh host "docker run image"`.
  for (const char* quote : {"\"", "'", "\\"}) line = replace_all(line, quote, " ");
  return shell_split(line).value_or(Words());
}

}  // namespace

Result<Words> parse_container_argument(std::string_view argument) {
  const auto end = argument.find_first_of(" =");
  if (!argument.starts_with('-') || end == std::string_view::npos || argument[end] == '=')
    return Words{std::string(argument)};
  Words words{std::string(argument.substr(0, end))};
  if (const auto value = trim(argument.substr(end)); !value.empty()) words.emplace_back(value);
  return words;
}

std::optional<std::string> container_warning(const Words& command) {
  std::string engine;
  bool follows_option = false;
  for (const std::string& word : shell_words(command)) {
    const std::string name = word.substr(word.rfind('/') + 1);
    if (!engine.empty() && is_one_of(word, {"run", "up", "start", "exec"})) {
      return fmt::format(
          "warning: no stop, pause or restart reaches a container that the job starts with {}, so it may run "
          "on beside the next attempt. Use --container IMAGE, or remove it with --cleanup COMMAND",
          engine);
    }
    const bool may_lead_to_verb =
        word.starts_with('-') || follows_option || is_one_of(word, {"container", "compose"});
    if (is_one_of(name, {"docker", "podman", "nerdctl", "nvidia-docker", "docker-compose", "podman-compose"})) {
      engine = name;
    } else if (word == ";" || !may_lead_to_verb) {
      engine.clear();
    }
    follows_option = word.starts_with('-');
  }
  return {};
}

}  // namespace sc
