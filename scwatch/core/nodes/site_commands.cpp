#include "scwatch/core/nodes/site_commands.hpp"

#include <algorithm>
#include <cassert>

namespace sc {
namespace {

std::string name_or_empty(const Node* node) { return node != nullptr ? node->name() : ""; }

// ssh and rsh join their arguments for a shell at the far end, which must not split or expand them.
Words through_remote_shell(Words shell, const Words& words) {
  const bool reaches_a_shell = std::ranges::any_of(shell, [](const Path& word) {
    const std::string name = word.filename();
    return name.find(' ') == std::string::npos && (name.find("ssh") != std::string::npos || name == "rsh");
  });
  for (const auto& word : words) shell.push_back(reaches_a_shell ? shell_quote(word) : word);
  return shell;
}

}  // namespace

void SiteCommands::run(Call call) {
  const NodeConfig target = call.node != nullptr ? call.node->config() : NodeConfig{.addresses = {{}}};
  Words words = fill_placeholders(call.words, target);
  if (call.runs_on_node)
    words = through_remote_shell(fill_placeholders(context_.config.remote_shell, target), words);
  // Only the program is named, because the arguments of a fence command often hold a password.
  context_.log(Level::kInfo, target.name,
               fmt::format("running {} ({}): {}", call.setting, words.front(), call.purpose));
  const CommandId id{context_.random()};
  context_.effects.add(watch_effect::RunCommand{id, std::move(words)});
  running_[id] = std::move(call);
}

void SiteCommands::on_done(CommandId id, const Result<>& outcome) {
  assert(running_.contains(id));
  const Call call = std::move(running_.extract(id).mapped());
  if (outcome) {
    context_.log(Level::kInfo, name_or_empty(call.node), call.setting + " succeeded");
  } else {
    context_.log(Level::kError, name_or_empty(call.node), call.setting + " failed: " + outcome.error().message);
  }
  context_.agenda.note_change();
  if (call.done) call.done(outcome.has_value());
}

}  // namespace sc
