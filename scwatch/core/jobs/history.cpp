#include "scwatch/core/jobs/history.hpp"

#include <algorithm>

#include "libbase/exit_codes.hpp"

namespace sc {
namespace {

constexpr int kKeptEffects = 4;

const char* ending_of(pb::Stop::Why why) {
  switch (why) {
    case pb::Stop::RANK_FAILED: return "rank_failed";
    case pb::Stop::CANNOT_START: return "cannot_start";
    case pb::Stop::NODE_FAILED: return "node_failed";
    case pb::Stop::TIME_LIMIT: return "time_limit";
    case pb::Stop::CANCEL: return "cancelled";
    case pb::Stop::HUNG: return "hung";
    case pb::Stop::GROWTH: return "growth";
    case pb::Stop::PREEMPTED: return "preempted";
    default: return "maintenance";
  }
}

}  // namespace

pb::Fault fault_at(const Context& context, TimePoint when, const std::string& node) {
  pb::Fault fault;
  fault.set_unix_ms(context.unix_ms() - (context.now() - when) / 1ms);
  fault.set_node(node);
  return fault;
}

pb::Fault fault_of(const Context& context, const Node& node) {
  const TimePoint when = node.health().is_lost() ? node.health().lost_at() - context.timeout() : context.now();
  pb::Fault fault = fault_at(context, when, node.name());
  fault.set_loss(node.record().cause());
  fault.set_text(node.record().loss());
  return fault;
}

pb::Stop make_stop(pb::Stop::Why why, int exit_code, std::string text) {
  pb::Stop stop;
  stop.set_why(why);
  stop.set_exit_code(exit_code);
  stop.set_text(std::move(text));
  return stop;
}

pb::Stop make_node_stop(const Context& context, const Node& node, std::string text) {
  pb::Stop stop = make_stop(pb::Stop::NODE_FAILED, kExitRuntime, std::move(text));
  *stop.mutable_fault() = fault_of(context, node);
  return stop;
}

pb::Stop make_loss_stop(const Context& context, const Node& node, std::string text) {
  pb::Stop stop = make_node_stop(context, node, std::move(text));
  stop.set_is_loss(true);
  return stop;
}

void note_stop(const Context& context, const pb::Stop& stop, pb::Attempt& attempt) {
  const bool is_first = attempt.ending().empty();
  // A later cancel may prevent the restart, but it is not what ended this attempt.
  if (!is_first && stop.why() == pb::Stop::CANCEL) return;
  pb::Fault cause = stop.has_fault() ? stop.fault() : fault_at(context, context.now());
  if (cause.text().empty()) cause.set_text(stop.text());
  if (is_first) {
    attempt.set_stop_unix_ms(context.unix_ms());
    const bool paused_for_it = attempt.has_cause() && attempt.cause().node() == cause.node();
    if (paused_for_it) {
      cause.set_unix_ms(attempt.cause().unix_ms());
    } else {
      attempt.set_noticed_unix_ms(context.unix_ms());
    }
  } else {
    note_effect(attempt.cause(), attempt);
  }
  attempt.set_ending(ending_of(stop.why()));
  *attempt.mutable_cause() = std::move(cause);
}

void note_effect(pb::Fault effect, pb::Attempt& attempt) {
  attempt.set_effect_count(attempt.effect_count() + 1);
  auto& effects = *attempt.mutable_effects();
  effects.Add(std::move(effect));
  std::ranges::stable_sort(effects, {}, &pb::Fault::unix_ms);
  if (effects.size() > kKeptEffects) effects.RemoveLast();
}

}  // namespace sc
