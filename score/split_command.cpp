#include "score/split_command.hpp"

#include <algorithm>

namespace sc {
namespace {

bool value_follows(const std::string& option, const Words& with_values) {
  const auto takes_value = [&](const std::string& name) { return std::ranges::count(with_values, name) > 0; };
  if (option.starts_with("--")) return takes_value(option);
  // In a run of short options, the first that takes a value takes the rest of the word, if there is any.
  for (std::size_t i = 1; i < option.size(); ++i) {
    if (takes_value({'-', option[i]})) return i + 1 == option.size();
  }
  return false;
}

// Translates the spellings of mpirun and mpiexec, whose long options have one dash.
void respell(std::string& option) {
  if (option == "-machinefile" || option == "--machinefile") option = "--hostfile";
  if (option == "-ppn" || option == "-npernode") option = "--ranks-per-node";
  if (option == "-np" || option == "-host" || option == "-hosts" || option == "-hostfile")
    option.insert(0, "-");
}

}  // namespace

Words take_command(Words& arguments, const Words& with_values) {
  auto end = arguments.begin() + 1;
  while (end != arguments.end() && end->starts_with('-') && *end != "--") {
    respell(*end);
    const bool has_value = value_follows(*end, with_values);
    ++end;
    if (has_value && end != arguments.end() && *end != "--") ++end;
  }
  Words command(end != arguments.end() && *end == "--" ? end + 1 : end, arguments.end());
  arguments.erase(end, arguments.end());
  return command;
}

}  // namespace sc
