#include "scbcast/state/cluster_view.hpp"

#include "libbase/overloaded.hpp"
#include "libcomm/proto/status_json.hpp"

namespace sc {

void ClusterView::on_update(Update update) {
  std::visit(Overloaded{[this](const pb::Event& event) {
                          history_.add(event.seq(), SharedMessage(event_json(event), event.seq()));
                        },
                        [this](Snapshot snapshot) { take(std::move(snapshot)); },
                        [this](EventsMissed) {
                          whole_ = false;
                          history_.restart_after(0);
                          written_.reset();
                        },
                        [this](WatcherInterrupted) { interrupted_ = true; },
                        [this](WatcherAway) {
                          stale_ = true;
                          written_.reset();
                        },
                        [](ClusterShutDown) {}},
             std::move(update));
}

void ClusterView::take(Snapshot snapshot) {
  snapshot_ = std::move(snapshot);
  written_.reset();
  if (history_.last() != status().last_event()) history_.restart_after(status().last_event());
  whole_ = true;
  interrupted_ = false;
  stale_ = false;
}

const SharedMessage& ClusterView::snapshot() {
  if (!written_) {
    written_.emplace(snapshot_json(status(), stale_),
                     whole_ ? std::optional(status().last_event()) : std::nullopt);
  }
  return *written_;
}

}  // namespace sc
