// Runs the commands in a site's config, such as fence_command, and tells their callers how they ended.
#pragma once

#include <deque>
#include <functional>

#include "libbase/result.hpp"
#include "scwatch/core/nodes/node.hpp"

namespace sc {

class SiteCommands {
 public:
  struct Call {
    std::string setting;         // The name of the config's key, for the log.
    Words words;                 // The value of that key.
    const Node* node = nullptr;  // It fills in {node} and {host}, which are empty if it is null.
    std::string purpose;         // Why it runs, for the log.
    std::function<void(bool succeeded)> done;
    bool runs_on_node = false;  // If so, it goes through the config's remote shell.
  };

  explicit SiteCommands(Context& context) : context_(context) {}

  void run(Call call);
  // Starts the commands that were waiting for the commit that has just ended.
  void run_committed();
  void on_done(CommandId id, const Result<>& outcome);

 private:
  struct Held {
    std::uint64_t version = 0;
    CommandId id{};
  };

  void start(CommandId id);

  Context& context_;
  std::deque<Held> held_;
  std::map<CommandId, Call> running_;
};

}  // namespace sc
