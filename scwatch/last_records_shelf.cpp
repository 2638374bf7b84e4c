#include "scwatch/last_records_shelf.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/log/log.hpp"
#include "libcomm/proto/frame.hpp"
#include "libcomm/proto/node.pb.h"

namespace sc {
namespace {

constexpr std::size_t kMaxShelfBytes = 32 * kMiB;
constexpr std::size_t kMaxSavedBytes = 4 * kMiB;
constexpr std::size_t kMaxEntryBytes = 64 * kKiB;
constexpr int kMaxInReply = 32;
constexpr std::size_t kMaxWholeBytesInReply = 256 * kKiB;
// Nodes that are lost together share one write.
constexpr Duration kSaveDelay = 100ms;
// This is the first byte of a FromNode that holds last records. Looking at it saves parsing each heartbeat
// twice.
constexpr char kLastRecordsTag = (pb::FromNode::kLastRecordsFieldNumber << 3) | 2;

// The least charge bounds the number of entries, however short they are.
std::size_t charge_for(const pb::LastRecords& records) { return kKiB + records.records().size(); }

}  // namespace

LastRecordsShelf::LastRecordsShelf(EventLoop& loop, Path file)
    : file_(std::move(file)), save_timer_(loop), disk_(loop) {
  pb::Reply saved;
  if (!parse_message(read_file(file_).value_or(""), saved)) return;
  for (const pb::LastRecords& records : std::views::reverse(saved.last_records())) {
    put(records);
    gone_.insert(records.node());
  }
}

bool LastRecordsShelf::take(const std::string& node, std::string_view bytes) {
  if (!bytes.starts_with(kLastRecordsTag)) return false;
  if (pb::FromNode message; bytes.size() <= kMaxEntryBytes && parse_message(bytes, message)) {
    message.mutable_last_records()->set_node(node);
    put(std::move(*message.mutable_last_records()));
  }
  return true;
}

void LastRecordsShelf::put(pb::LastRecords records) {
  const auto remove = [this](Entries::iterator entry) {
    bytes_ -= charge_for(*entry);
    index_.erase({entry->attempt_id(), entry->node()});
    entries_.erase(entry);
  };
  const std::pair key(records.attempt_id(), records.node());
  if (const auto known = index_.find(key); known != index_.end()) {
    // A slower path may bring an older copy.
    if (known->second->end() > records.end() || known->second->is_whole()) return;
    remove(known->second);
  }
  bytes_ += charge_for(records);
  entries_.push_front(std::move(records));
  index_[key] = entries_.begin();
  while (bytes_ > kMaxShelfBytes) remove(std::prev(entries_.end()));
}

void LastRecordsShelf::on_connected(const std::string& node) {
  ++connections_[node];
  gone_.erase(node);
}

void LastRecordsShelf::on_disconnected(const std::string& node) {
  if (--connections_[node] == 0) save_soon(node);
}

void LastRecordsShelf::add_to(pb::Reply& reply) {
  // The nodes whose loss stopped an attempt come first, in case there is no room for all.
  for (const bool only_causes : {true, false}) {
    for (const pb::Attempt& attempt : std::views::reverse(reply.job().attempts()))
      add_lost_nodes(attempt, only_causes, reply);
    for (const pb::JobView& task : reply.tasks()) {
      for (const pb::Attempt& attempt : task.attempts()) add_lost_nodes(attempt, only_causes, reply);
    }
  }
}

void LastRecordsShelf::add_whole_output(pb::Reply& reply) {
  const auto latest_first = std::views::reverse(reply.job().attempts());
  const auto closed =
      std::ranges::find_if(latest_first, [](const pb::Attempt& one) { return one.closed_unix_ms() != 0; });
  if (closed == latest_first.end()) return;
  const pb::Attempt& last = *closed;
  for (std::size_t bytes = 0; const pb::PlanRow& row : last.plan()) {
    const auto entry = index_.find({last.id(), row.node()});
    if (entry == index_.end() || !entry->second->is_whole()) continue;
    bytes += entry->second->ByteSizeLong();
    if (bytes > kMaxWholeBytesInReply) return;
    *reply.add_last_records() = *entry->second;
    // A job that succeeded needs no evidence, so its lines are the first to make room.
    if (reply.job().state() == pb::DONE) entries_.splice(entries_.end(), entries_, entry->second);
  }
}

void LastRecordsShelf::add_lost_nodes(const pb::Attempt& attempt, bool only_causes, pb::Reply& reply) {
  // An attempt that runs undisturbed has lost nothing, and is asked about most often.
  if (!attempt.has_cause() && attempt.closed_unix_ms() == 0) return;
  for (const pb::PlanRow& row : attempt.plan()) {
    const bool is_cause = attempt.cause().node() == row.node() && attempt.cause().loss() != pb::NO_LOSS;
    const bool was_lost = is_cause || (attempt.closed_unix_ms() != 0 && !row.gone());
    if (is_cause != only_causes || (!was_lost && !gone_.contains(row.node()))) continue;
    const auto entry = index_.find({attempt.id(), row.node()});
    if (entry == index_.end() || reply.last_records_size() == kMaxInReply) continue;
    *reply.add_last_records() = *entry->second;
    // The connection to a host without power stays open for half a minute.
    if (was_lost) save_soon(row.node());
  }
}

void LastRecordsShelf::save_soon(const std::string& node) {
  if (gone_.insert(node).second && !entries_.empty() && !save_timer_.pending())
    save_timer_.after(kSaveDelay, [this] { save(); });
}

void LastRecordsShelf::save() {
  if (is_saving_) return save_timer_.after(1s, [this] { save(); });
  pb::Reply saved;
  for (std::size_t bytes = 0; const pb::LastRecords& records : entries_) {
    if (!gone_.contains(records.node())) continue;
    bytes += charge_for(records);
    if (bytes > kMaxSavedBytes) break;
    *saved.add_last_records() = records;
  }
  is_saving_ = true;
  disk_.run([file = file_, bytes = saved.SerializeAsString()] { return replace_file(file, bytes); },
            [this](const Result<>& written) {
              is_saving_ = false;
              if (!written)
                log(Level::kWarning, "cannot save the last lines of a lost node: {}", written.error().message);
            });
}

}  // namespace sc
