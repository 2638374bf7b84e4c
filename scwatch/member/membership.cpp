#include "scwatch/member/membership.hpp"

#include "libbase/log/log.hpp"
#include "libbase/os/random.hpp"
#include "scwatch/member/etcd_access.hpp"

namespace sc {
namespace {

constexpr Duration kSiteCheckLimit = 2s;

bool holds_a_file(const pb::Holding& holding) {
  return holding.kind() == pb::Holding::SQLITE || holding.kind() == pb::Holding::IMPORTED;
}

}  // namespace

Membership::Membership(Config config, const std::string& name, ClusterKey key, std::optional<EtcdAccess> site,
                       pb::Holding holding)
    : config_(std::move(config)),
      own_(*config_.find_watcher(name)),
      key_(std::move(key)),
      site_(std::move(site)),
      folder_(config_),
      holding_(std::move(holding)) {}

EtcdAccess Membership::access_to(const pb::Holding& store) const {
  if (site_) return *site_;
  EtcdAccess access = own_etcd_access(config_, key_, store.id());
  access.endpoints = other_endpoints(config_, own_);
  access.endpoints.insert(access.endpoints.begin(), local_endpoint(own_.addresses));
  return access;
}

StoreStanding Membership::tend(const std::vector<pb::WatcherReport>& others) {
  const Result<> tended = site_ ? tend_site_etcd(others) : tend_own_etcd(others);
  return {holding_, tended ? "" : tended.error().message};
}

Result<> Membership::found(EtcdKeys& keys, std::uint32_t generation) const {
  log(Level::kInfo, "starting {} in etcd", holds_a_file(holding_) ? "this host's store" : "an empty store");
  auto all = holds_a_file(holding_) ? folder_.read_sqlite() : pb::Batch();
  if (!all) return fail(all.error());
  return keys.found(generation, std::move(*all));
}

Result<> Membership::become(const pb::Holding& next, bool keeps_a_copy) {
  return folder_.switch_to(next, keeps_a_copy).map([&] { holding_ = next; });
}

Result<> Membership::tend_own_etcd(const std::vector<pb::WatcherReport>& others) {
  const auto on_disk = folder_.holding();
  if (!on_disk) return fail(on_disk.error());
  const bool is_wiped = holding_.kind() == pb::Holding::MEMBER && on_disk->kind() != pb::Holding::MEMBER;
  holding_ = *on_disk;
  if (is_wiped) return fail("its etcd member's files are gone");

  StoreStep step = choose_store_step(config_, own_.name, holding_, others);
  if (step.action == StoreStep::Action::kWait) return fail("{}", step.trouble);
  if (step.action == StoreStep::Action::kRetire) {
    member_.reset();
    return become({}, true).and_then(
        []() -> Result<> { return fail("the other watchers have a later store"); });
  }
  if (step.action == StoreStep::Action::kFound) step.store.set_id(random_id());
  if (!member_ || member_->id() != step.store.id()) {
    // The old one must have let go of its ports.
    member_.reset();
    member_ = std::make_unique<OwnMember>(config_, own_, key_, step.store.id());
  }
  const bool hears_majority = (others.size() + 1) * 2 > config_.watchers.size();
  const auto keep = [&] { return member_->keep(hears_majority); };
  if (step.action == StoreStep::Action::kJoin)
    return member_->join().and_then([&] { return become(step.store, holds_a_file(holding_)); }).and_then(keep);
  if (step.action == StoreStep::Action::kFound) {
    return member_->start_alone()
        .and_then([&] { return found(member_->keys(), step.store.generation()); })
        .and_then([&] { return become(step.store, false); });
  }
  auto kept = keep();
  if (!step.trouble.empty()) return fail("{}", step.trouble);
  return kept;
}

Result<> Membership::tend_site_etcd(const std::vector<pb::WatcherReport>& others) {
  if (!site_keys_) site_keys_ = std::make_unique<EtcdKeys>(*site_, key_);
  const auto generation = site_keys_->find_generation(kSiteCheckLimit);
  if (!generation) return fail("it cannot use watch.etcd: {}", generation.error().message);
  pb::Holding store;
  store.set_kind(pb::Holding::MEMBER);
  store.set_generation(generation->value_or(0));

  if (holding_.kind() == pb::Holding::MEMBER) {
    if (store.generation() == holding_.generation()) return {};
    if (store.generation() > holding_.generation())
      return become(store, false).and_then([]() -> Result<> { return fail("watch.etcd has a later store"); });
    return fail(
        "watch.etcd does not have this cluster's store. If its URLs or the cluster key have changed, put "
        "them back; to start with no jobs, delete {} on every watcher, and restart them",
        (folder_.path() / "holding").native());
  }
  bool keeps_a_copy = holds_a_file(holding_);
  if (store.generation() <= holding_.generation()) {
    const StoreStep step = choose_store_step(config_, own_.name, holding_, others);
    if (step.action == StoreStep::Action::kWait) return fail("{}", step.trouble);
    if (step.action != StoreStep::Action::kFound)
      return fail("it does not find the others' store in watch.etcd");
    if (auto made = found(*site_keys_, step.store.generation()); !made) return made;
    store = step.store;
    keeps_a_copy = false;
  }
  return become(store, keeps_a_copy);
}

}  // namespace sc
