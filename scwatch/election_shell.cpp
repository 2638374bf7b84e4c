#include "scwatch/election_shell.hpp"

#include "libbase/log/log.hpp"
#include "libbase/time/backoff.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

constexpr Duration kRoundInterval = 1s;
// While something is wrong, the rounds come sooner at first, so that a start or a join is not held up.
constexpr Backoff kTroubledRounds{5ms, kRoundInterval};
constexpr unsigned kRoundsAtEachPace = 4;
constexpr Duration kSlowRound = 10s;
// A start, a join and an election in etcd all pass within this time, and are not worth a line in the log.
constexpr Duration kPassingTrouble = 3s;
constexpr Duration kQuietAfterTrouble = 10s;

Now time_now() { return {boot_now(), wall_now()}; }

}  // namespace

ElectionShell::ElectionShell(EventLoop& loop, const Config& config, const Credentials& credentials,
                             ElectionStart start, WatcherRole& core, Handlers handlers)
    : loop_(loop),
      config_(config),
      key_(start.key),
      core_(core),
      handlers_(std::move(handlers)),
      links_(loop, config, start.name, credentials,
             [this](const pb::WatcherReport& report) {
               core_.on_report(report, time_now());
               handlers_.step_soon();
             }),
      membership_(
          std::make_shared<Membership>(config, start.name, start.key, std::move(start.site), start.holding)),
      tender_(loop),
      next_round_(loop) {
  // The very first report must tell the truth, or the others might take this host for one without a store.
  take_standing({start.holding, "it is starting"});
  next_round_.after(0s, [this] { tend(); });
}

void ElectionShell::tend() {
  next_round_.after(kSlowRound, [this] {
    take_standing({holding_, fmt::format("its disk or its etcd has kept it waiting for over {}",
                                         format_duration(kSlowRound))});
  });
  tender_.run([membership = membership_,
               others = core_.recent_reports(time_now())] { return membership->tend(others); },
              [this](const StoreStanding& standing) {
                const bool is_progress = standing.trouble.empty() || standing.holding.kind() != holding_.kind();
                troubled_rounds_ = is_progress ? 0 : troubled_rounds_ + 1;
                next_round_.after(standing.trouble.empty()
                                      ? kRoundInterval
                                      : kTroubledRounds.delay(troubled_rounds_ / kRoundsAtEachPace),
                                  [this] { tend(); });
                take_standing(standing);
                if (store_ && !core_.leads() && troubled_rounds_ % kRoundsAtEachPace == 0) store_->follow();
              });
}

void ElectionShell::take_standing(const StoreStanding& standing) {
  if (store_ && !is_same_store(standing.holding, holding_)) {
    next_round_.cancel();
    log(Level::kWarning, "starting again, because {}", standing.trouble);
    core_.resign(standing.trouble, time_now());
    handlers_.step_soon();
    return handlers_.on_store_gone();
  }
  holding_ = standing.holding;
  if (!store_ && holding_.kind() == pb::Holding::MEMBER)
    store_ =
        std::make_unique<EtcdStore>(loop_, membership_->access_to(holding_), key_, config_.runs_own_etcd());
  core_.set_store(holding_, standing.trouble);
  report_trouble(standing.trouble);
  handlers_.step_soon();
}

void ElectionShell::report_trouble(const std::string& trouble) {
  const TimePoint now = boot_now();
  troubled_since_ = trouble.empty() ? kNever : std::min(troubled_since_, now);
  if (trouble == logged_trouble_) return;
  if (trouble.empty()) {
    log(Level::kInfo, "this watcher's part of the store is in order");
  } else if (now < troubled_since_ + kPassingTrouble || now < quiet_until_) {
    return;
  } else {
    log(Level::kWarning, "this watcher's part of the store is not in order: {}", trouble);
    quiet_until_ = now + kQuietAfterTrouble;
  }
  logged_trouble_ = trouble;
}

void ElectionShell::swap_leader(watch_effect::SwapLeader order) {
  store_->swap_leader(std::move(order.expected), std::move(order.desired),
                      [this](const Result<pb::LeaderRecord>& found) {
                        core_.on_swapped(found, time_now());
                        handlers_.step_soon();
                      });
}

void ElectionShell::load_store(std::uint64_t term) {
  store_->load(Term{term}, [this, term](Result<pb::Batch> stored) {
    core_.on_loaded(term, std::move(stored), time_now());
    handlers_.step_soon();
  });
}

}  // namespace sc
