// The keeper's part in --warm, once its attempt is there: it hands that to the standbys, and learns what the
// next ones should import.
#include "libcomm/job/plan.hpp"
#include "scored/keeper/keeper.hpp"

namespace sc {

// Rank 0 often imports what no other does, such as a logger, so the last rank speaks for all.
bool Keeper::records_imports(std::uint32_t local_rank) const {
  return launch_.spec().warm() && core_.rank_of(local_rank) + 1 == world_size(launch_);
}

bool Keeper::start_warm(std::uint32_t local_rank, const Words& environment, const cpu_set_t& cpus) {
  auto standby = standbys_.promote(local_rank, {environment, cpus, image_of(role_of(local_rank)),
                                                records_imports(local_rank), ranks_[local_rank].gets_input});
  if (!standby) {
    if (launch_.earlier_attempts() > 0) note_cold_start(standby.error().message);
    return false;
  }
  ranks_[local_rank].pid = standby->pid;
  ranks_[local_rank].warm = std::move(standby->link);
  if (!standby->container) return true;
  standby->container.mapped().set_handlers(container_handlers(local_rank));
  containers_.insert(std::move(standby->container));
  on_containers_changed();
  return true;
}

void Keeper::add_recorder(Rank& rank, Words& command, Words& environment) {
  rank.streams.warm = rank.warm.open(WarmLink::Role::kRecord, command, environment).value_or(Fd());
}

void Keeper::on_warm_packet(const WarmPacket& packet) {
  if (packet.kind == 'I') imports_.add(packet.text, boot_now());
  if (packet.kind == 'C') note_cold_start(printable(packet.text));
  if (packet.kind == 'V' && launch_.earlier_attempts() == 0) note("--warm " + printable(packet.text));
}

void Keeper::note_cold_start(std::string_view why) {
  if (!has_noted_cold_start_) note(fmt::format("the start on {} is cold, because {}", launch_.node(), why));
  has_noted_cold_start_ = true;
}

}  // namespace sc
