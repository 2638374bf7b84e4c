#include "scwatch/core/recovery/rescue.hpp"

namespace sc {
namespace {

// The first wait is long enough for a revived scored to show up.
Backoff backoff_between_tries(const Context& context) {
  const Duration first = std::max<Duration>(context.timeout(), 500ms);
  return {first, std::max<Duration>(first, 30s)};
}

std::uint32_t most_fence_tries(const Context& context) { return std::max(context.config.watch.retries, 1U); }

}  // namespace

bool has_fence_tries_left(const Context& context, const Node& node) {
  return node.fence_tries().count() < most_fence_tries(context);
}

void fence_node(Context& context, SiteCommands& commands, Leases& leases, Node& node) {
  Tries& tries = node.fence_tries();
  if (context.now() < tries.next()) return context.agenda.wake_at(tries.next());
  const auto done = [&context, &leases, &node, &tries](bool succeeded) {
    tries.finish(context.now(), backoff_between_tries(context));
    node.on_fence_command_ended();
    if (succeeded) {
      tries.start_over();
      leases.on_fence_command_succeeded(node);
    } else if (!has_fence_tries_left(context, node)) {
      context.log(
          Level::kError, node.name(),
          fmt::format(
              "giving up on fence_command; the jobs that ran here wait until {0} returns. To try again, "
              "run `score undrain {0}`",
              node.name()));
    }
  };
  node.on_fence_command_begun();
  commands.run({"fence_command", context.config.watch.fence_command, &node,
                tries.begin(most_fence_tries(context)), done});
}

void revive_node(Context& context, SiteCommands& commands, Node& node) {
  const WatchConfig& watch = context.config.watch;
  Tries& tries = node.revive_tries();
  if (tries.has_given_up() || tries.is_running()) return;
  const TimePoint next = std::max(tries.next(), node.doubted_until());
  if (context.now() < next) return context.agenda.wake_at(next);

  const std::uint32_t most = watch.revive_command.empty() ? 0 : watch.retries;
  if (tries.count() < most) {
    const auto done = [&context, &tries](bool /*succeeded*/) {
      tries.finish(context.now(), backoff_between_tries(context));
    };
    return commands.run({"revive_command", watch.revive_command, &node, tries.begin(most), done});
  }
  if (most > 0) {
    context.log(
        Level::kError, node.name(),
        fmt::format("giving up on reviving it after {} of revive_command; it rejoins whenever its scored runs",
                    count_of(most, "run")));
  } else {
    // With no command to revive it, a lost node gets the patience in which to return by itself.
    if (!node.health().is_lost()) return;
    const TimePoint deadline = node.health().lost_at() + watch.patience;
    if (context.now() < deadline) return context.agenda.wake_at(deadline);
  }
  tries.give_up();
  if (!watch.give_up_action.empty())
    commands.run({"give_up_action", watch.give_up_action, &node, "the node has not returned"});
}

}  // namespace sc
