#include "score/run/container_options.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace sc {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

// Roughly as a shell would, so that a script for `sh -c` is searched too. ";" stands for any end of a command.
Words shell_words(const Words& command) {
  std::string spaced;
  for (const char letter : join(command, " ")) {
    const bool ends_command = std::string_view(";&|\n()`").find(letter) != std::string_view::npos;
    const bool ends_word = std::string_view("\t\"'").find(letter) != std::string_view::npos;
    spaced += ends_command ? " ; " : std::string(1, ends_word ? ' ' : letter);
  }
  Words words;
  for (const auto word : split(spaced, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

}  // namespace

Words split_container_arguments(const Words& typed) {
  Words words;
  for (const std::string& argument : typed) {
    const auto end = argument.find_first_of(" =");
    const bool has_value = argument.starts_with('-') && end != std::string::npos && argument[end] == ' ';
    words.push_back(has_value ? argument.substr(0, end) : argument);
    if (const auto value = has_value ? trim(std::string_view(argument).substr(end)) : ""; !value.empty())
      words.emplace_back(value);
  }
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
          "on "
          "beside the next attempt. Use --container IMAGE, or remove it with --cleanup COMMAND",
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
