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
  const CommandId id{context_.random()};
  running_[id] = std::move(call);
  if (!context_.mandate.is_elected()) return start(id);
  // Rule 18: a leader that has been replaced must switch no node off. So a command waits for a commit, which
  // such a leader cannot make. That also tells any successor that the command may be running.
  context_.journal.edit();
  held_.push_back({context_.journal.decided_version(), id});
}

void SiteCommands::run_committed() {
  while (!held_.empty() && held_.front().version <= context_.journal.committed().version()) {
    start(held_.front().id);
    held_.pop_front();
  }
}

void SiteCommands::start(CommandId id) {
  const Call& call = running_.at(id);
  const NodeConfig target = call.node != nullptr ? call.node->config() : NodeConfig{.addresses = {{}}};
  Words words = fill_placeholders(call.words, target);
  if (call.runs_on_node)
    words = through_remote_shell(fill_placeholders(context_.config.remote_shell, target), words);
  // Only the program is named, because the arguments of a fence command often hold a password.
  context_.log(Level::kInfo, target.name,
               fmt::format("running {} ({}): {}", call.setting, words.front(), call.purpose));
  context_.effects.add(watch_effect::RunCommand{id, std::move(words)});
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
