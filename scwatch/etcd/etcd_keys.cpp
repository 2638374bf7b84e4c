#include "scwatch/etcd/etcd_keys.hpp"

#include "libbase/ids.hpp"
#include "libbase/os/random.hpp"
#include "libcomm/proto/frame.hpp"
#include "scwatch/core/election/joining.hpp"
#include "scwatch/etcd/sealing.hpp"

namespace sc {
namespace {

using Operation = EtcdOperation;
using KeyTest = EtcdCondition::Test;

// etcd takes 1.5 MiB in one request. A part is far smaller, so that it does not hold up etcd's own heartbeats.
constexpr std::size_t kPartBytes = 256 * kKiB;
// An entry holds no more than this itself, because every standby reads the snapshot's entry again and again.
constexpr std::size_t kInlineBytes = 32 * kKiB;

constexpr std::string_view kWentBack =
    "etcd has gone back to an earlier state, as after a restore; stop every scwatch, and then start them and "
    "every "
    "scored again";

// The numbers are padded, so that etcd's order of strings is their order too.
std::string head_of(std::uint64_t term, std::uint64_t version) {
  return fmt::format("{:020}/{:020}", term, version);
}

std::uint64_t term_in(std::string_view head) {
  return parse_number<std::uint64_t>(head.substr(0, head.find('/'))).value_or(0);
}

std::string label_of(std::uint64_t version) { return fmt::format("version {}", version); }

tl::unexpected<Error> no_store() {
  return fail("etcd has no store for this cluster; has the cluster key changed?");
}

std::string prefix_for(const ClusterKey& key) {
  return fmt::format("/scorewatch/{:08x}/", read_u32(key.derive("store name")));
}

}  // namespace

EtcdKeys::EtcdKeys(EtcdAccess access, ClusterKey key)
    : etcd_(std::move(access)), cluster_key_(std::move(key)), prefix_(prefix_for(cluster_key_)) {}

std::string EtcdKeys::key(std::string_view folder, std::uint64_t version) const {
  return fmt::format("{}{}/{:020}", prefix_, folder, version);
}

std::string EtcdKeys::part_key(const pb::EtcdEntry& entry, std::uint32_t part) const {
  return fmt::format("{}/{:016x}/{}", key("part", entry.version()), entry.parts_id(), part);
}

Result<pb::EtcdEntry> EtcdKeys::make_entry(std::uint64_t version, std::string_view batch) {
  pb::EtcdEntry entry;
  entry.set_version(version);
  std::string sealed = seal(cluster_key_, label_of(version), batch);
  if (sealed.size() <= kInlineBytes) {
    entry.set_sealed(std::move(sealed));
    return entry;
  }
  // The id keeps a replaced leader from overwriting the parts that its successor wrote for the same version.
  entry.set_parts_id(random_id());
  for (std::size_t at = 0; at < sealed.size(); at += kPartBytes) {
    const auto written = etcd_.transact(
        {.then = {Operation::put(part_key(entry, entry.parts()), sealed.substr(at, kPartBytes))}});
    if (!written) return fail(written.error());
    entry.set_parts(entry.parts() + 1);
  }
  return entry;
}

Result<pb::Batch> EtcdKeys::open_entry(const pb::EtcdEntry& entry) {
  std::string sealed = entry.sealed();
  for (std::uint32_t part = 0; part < entry.parts(); ++part) {
    const auto found = etcd_.transact({.then = {Operation::get(part_key(entry, part))}});
    if (!found) return fail(found.error());
    sealed += found->value(0);
  }
  const auto plain = unseal(cluster_key_, label_of(entry.version()), sealed);
  pb::Batch batch;
  if (!plain || !parse_message(*plain, batch))
    return fail("version {} of the store in etcd is damaged, or was replaced while it was read",
                entry.version());
  return batch;
}

Result<std::optional<std::uint32_t>> EtcdKeys::find_generation(Duration limit) {
  const auto found = etcd_.transact({.then = {Operation::get(key("head"))}}, limit);
  if (!found) return fail(found.error());
  if (found->value(0).empty()) return std::nullopt;
  return generation_of(term_in(found->value(0)));
}

Result<> EtcdKeys::found(std::uint32_t generation, pb::Batch all) {
  const std::uint64_t term = first_term_of(generation);
  if (term != 0) all.mutable_cluster()->set_term(term);
  auto snapshot = make_entry(all.cluster().version(), all.SerializeAsString());
  if (!snapshot) return fail(snapshot.error());
  snapshot->set_log_after(snapshot->version());
  snapshot->set_generation(generation);
  const auto earlier = find_generation();
  if (!earlier) return fail(earlier.error());

  pb::LeaderRecord nobody;
  nobody.set_term(term);
  const std::string value = snapshot->SerializeAsString();
  const auto done = etcd_.transact({
      .when = {{key("head"), *earlier ? KeyTest::kIsLess : KeyTest::kIsMissing, head_of(term, 0)}},
      .then = {Operation::put(key("leader"), nobody.SerializeAsString()),
               Operation::put(key("head"), head_of(term, 0)),
               Operation::put(key("version"), std::to_string(snapshot->version())),
               Operation::put(key("snapshot"), value),
               Operation::remove(key("log", 0), key("log", UINT64_MAX))},
      .otherwise = {Operation::get(key("snapshot"))},
  });
  if (!done) return fail(done.error());
  if (!done->succeeded && done->value(0) != value)
    return fail("another watcher has made a store there meanwhile");
  return {};
}

Result<pb::LeaderRecord> EtcdKeys::swap_leader(const pb::LeaderRecord& expected,
                                               const pb::LeaderRecord& desired) {
  // The put makes this a write even when the condition fails, so that the answer comes through etcd's log. A
  // plain read can be stale in most releases of etcd, after a member has been paused.
  EtcdTransaction swap{.when = {{key("leader"), KeyTest::kEquals, expected.SerializeAsString()}},
                       .then = {Operation::put(key("leader"), desired.SerializeAsString())},
                       .otherwise = {Operation::get(key("leader"))}};
  if (desired.term() > expected.term())
    swap.then.push_back(Operation::put(key("head"), head_of(desired.term(), 0)));
  const auto done = etcd_.transact(swap);
  if (!done) return fail(done.error());
  if (done->succeeded) return desired;
  pb::LeaderRecord found;
  if (done->value(0).empty() || !parse_message(done->value(0), found)) return no_store();
  if (found.term() < expected.term()) return fail(Error{std::string(kWentBack), ESTALE});
  return found;
}

CommitResult EtcdKeys::commit(Term term, const pb::Batch& batch) {
  const std::uint64_t version = batch.cluster().version();
  // Protobuf merges two messages that follow each other, which sets the term without a copy of the batch.
  pb::Batch stamp;
  stamp.mutable_cluster()->set_term(raw(term));
  const std::string head = head_of(raw(term), version);
  const auto done =
      make_entry(version, batch.SerializeAsString() + stamp.SerializeAsString())
          .and_then([&](const pb::EtcdEntry& entry) {
            return etcd_.transact({.when = {{key("head"), KeyTest::kIsLess, head},
                                            {key("version"), KeyTest::kEquals, std::to_string(version - 1)}},
                                   .then = {Operation::put(key("head"), head),
                                            Operation::put(key("version"), std::to_string(version)),
                                            Operation::put(key("log", version), entry.SerializeAsString())},
                                   .otherwise = {Operation::get(key("head"))}});
          });
  if (!done) return {CommitResult::Outcome::kFailed, "cannot write the store: " + done.error().message};
  if (done->succeeded || done->value(0) == head) return {};
  if (done->value(0).empty()) return {CommitResult::Outcome::kFailed, no_store().value().message};
  if (done->value(0) < head) return {CommitResult::Outcome::kFailed, std::string(kWentBack)};
  return {CommitResult::Outcome::kDeposed,
          fmt::format("the store is at term {}, and refuses term {}", term_in(done->value(0)), raw(term))};
}

Result<EtcdKeys::Page> EtcdKeys::read_after(std::uint64_t version) {
  const auto found =
      etcd_.transact({.then = {Operation::get(key("head")), Operation::get(key("snapshot")),
                               Operation::get(key("log", version + 1), key("log", UINT64_MAX))}});
  if (!found) return fail(found.error());
  if (found->value(0).empty() || found->values.size() != 3) return no_store();
  Page page{term_in(found->value(0))};
  bool is_whole = parse_message(found->value(1), page.snapshot);
  for (const std::string& value : found->values[2])
    is_whole = is_whole && parse_message(value, page.log.emplace_back());
  if (!is_whole) return fail("the store in etcd is damaged after version {}", version);
  return page;
}

Result<> EtcdKeys::write_snapshot(Term term, const pb::Batch& all, bool compacts) {
  const auto found = etcd_.transact({.then = {Operation::get(key("snapshot"))}});
  if (!found) return fail(found.error());
  pb::EtcdEntry earlier;
  if (!parse_message(found->value(0), earlier) || earlier.version() >= all.cluster().version()) return {};
  auto snapshot = make_entry(all.cluster().version(), all.SerializeAsString());
  if (!snapshot) return fail(snapshot.error());
  // A standby that is only a little behind can go on with the log, and need not read the whole snapshot.
  snapshot->set_log_after(earlier.version());
  snapshot->set_generation(earlier.generation());
  const auto done = etcd_.transact({
      .when = {{key("snapshot"), KeyTest::kEquals, found->value(0)},
               {key("head"), KeyTest::kIsLess, head_of(raw(term) + 1, 0)}},
      .then = {Operation::put(key("snapshot"), snapshot->SerializeAsString()),
               Operation::remove(key("log", 0), key("log", earlier.version() + 1)),
               Operation::remove(key("part", 0), key("part", earlier.version() + 1))},
  });
  if (!done) return fail(done.error());
  return compacts ? etcd_.compact(done->revision) : Result<>();
}

}  // namespace sc
