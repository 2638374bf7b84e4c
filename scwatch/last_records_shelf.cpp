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
// Nodes that are lost together share one write.
constexpr Duration kSaveDelay = 100ms;
// This is the first byte of a FromNode that holds last records. Looking at it saves parsing each heartbeat
// twice.
constexpr char kLastRecordsTag = (pb::FromNode::kLastRecordsFieldNumber << 3) | 2;

// The least charge bounds the number of entries, however short they are.
std::size_t charge_for(const pb::LastRecords& records) { return kKiB + records.records().size(); }

bool has_lost(const pb::Attempt& attempt, const std::string& node) {
  if (attempt.cause().node() == node && attempt.cause().loss() != pb::NO_LOSS) return true;
  const auto is_unconfirmed = [&](const pb::PlanRow& row) { return !row.gone() && row.node() == node; };
  return attempt.closed_unix_ms() != 0 && std::ranges::any_of(attempt.plan(), is_unconfirmed);
}

}  // namespace

LastRecordsShelf::LastRecordsShelf(EventLoop& loop, Path file)
    : file_(std::move(file)), save_timer_(loop), disk_(loop) {
  pb::Reply saved;
  if (!parse_message(read_file(file_).value_or(""), saved)) return;
  for (const pb::LastRecords& records : std::views::reverse(saved.last_records())) put(records, true);
}

bool LastRecordsShelf::take(const std::string& node, std::string_view bytes) {
  if (!bytes.starts_with(kLastRecordsTag)) return false;
  if (pb::FromNode message; bytes.size() <= kMaxEntryBytes && parse_message(bytes, message)) {
    message.mutable_last_records()->set_node(node);
    put(std::move(*message.mutable_last_records()), false);
  }
  return true;
}

void LastRecordsShelf::put(pb::LastRecords records, bool is_stranded) {
  const auto remove = [this](Entries::iterator entry) {
    bytes_ -= charge_for(entry->records);
    index_.erase({entry->records.attempt_id(), entry->records.node()});
    entries_.erase(entry);
  };
  const std::pair key(records.attempt_id(), records.node());
  if (const auto known = index_.find(key); known != index_.end()) {
    // A slower path may bring an older copy.
    if (known->second->records.end() > records.end()) return;
    remove(known->second);
  }
  bytes_ += charge_for(records);
  entries_.push_front({std::move(records), is_stranded});
  index_[key] = entries_.begin();
  while (bytes_ > kMaxShelfBytes) remove(std::prev(entries_.end()));
}

void LastRecordsShelf::on_disconnected(const std::string& node) {
  for (Entry& entry : entries_) {
    if (entry.records.node() == node) strand(entry);
  }
}

void LastRecordsShelf::add_to(pb::Reply& reply) {
  for (const pb::Attempt& attempt : std::views::reverse(reply.job().attempts())) add_lost_nodes(attempt, reply);
  for (const pb::JobView& task : reply.tasks()) {
    for (const pb::Attempt& attempt : task.attempts()) add_lost_nodes(attempt, reply);
  }
}

void LastRecordsShelf::add_lost_nodes(const pb::Attempt& attempt, pb::Reply& reply) {
  // An attempt that runs undisturbed has lost nothing, and is asked about most often.
  if (!attempt.has_cause() && attempt.closed_unix_ms() == 0) return;
  for (auto at = index_.lower_bound({attempt.id(), ""}); at != index_.end() && at->first.first == attempt.id();
       ++at) {
    Entry& entry = *at->second;
    if (has_lost(attempt, entry.records.node())) strand(entry);
    if (entry.is_stranded && reply.last_records_size() < kMaxInReply) *reply.add_last_records() = entry.records;
  }
}

void LastRecordsShelf::strand(Entry& entry) {
  if (!entry.is_stranded && !save_timer_.pending()) save_timer_.after(kSaveDelay, [this] { save(); });
  entry.is_stranded = true;
}

void LastRecordsShelf::save() {
  if (is_saving_) return save_timer_.after(1s, [this] { save(); });
  pb::Reply saved;
  for (std::size_t bytes = 0; const Entry& entry : entries_) {
    if (!entry.is_stranded) continue;
    bytes += charge_for(entry.records);
    if (bytes > kMaxSavedBytes) break;
    *saved.add_last_records() = entry.records;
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
