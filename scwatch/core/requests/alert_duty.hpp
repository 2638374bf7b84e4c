// Chooses which of several scbcasts sends the alerts, so that the owner gets each one once.
//
// Every scbcast offers itself with each request for the status. The holder keeps the duty for as long as it
// keeps asking. Nothing is stored: the offers tell a new leader what its predecessor had decided.
#pragma once

#include <algorithm>
#include <map>

#include "libbase/time/time.hpp"
#include "libcomm/proto/client.pb.h"

namespace sc {

class AlertDuties {
 public:
  pb::AlertDuty answer(const pb::AlertOffer& offer, std::uint64_t last_event, TimePoint now) {
    std::erase_if(turns_, [now](const auto& entry) { return entry.second.ends + 1min < now; });
    const auto [entry, is_new] = turns_.try_emplace(offer.command());
    auto& [duty, ends] = entry->second;
    const bool was_held = is_new && offer.known().holder() != 0;
    if (was_held) {
      duty.set_holder(offer.known().holder());
    } else if (is_new || now >= ends) {
      duty.set_holder(offer.asker());
    }
    if (was_held || duty.holder() == offer.asker()) ends = now + Duration(offer.lease());
    // A number past the last event comes from a store that was lost, and would silence the next alerts.
    if (offer.known().delivered() <= last_event)
      duty.set_delivered(std::max(duty.delivered(), offer.known().delivered()));
    return duty;
  }

 private:
  struct Turn {
    pb::AlertDuty duty;
    TimePoint ends;
  };

  std::map<std::uint64_t, Turn> turns_;  // By command, since scbcasts with different ones do not share.
};

}  // namespace sc
