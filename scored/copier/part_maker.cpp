#include "scored/copier/part_maker.hpp"

#include "libbase/time/clock.hpp"

namespace sc {
namespace {

// A file's dates have coarse steps. One that has only just changed may change again and keep them.
constexpr Duration kDateStep = 50ms;

}  // namespace

Result<pb::Part> PartMaker::read_folders(const std::string& name, const QuietWatch& watch, Rigour rigour) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): The watch looks on during the copy.
  const Listing listing = watch.listing();
  const Roles roles = watch.roles();
  const WallTime began = wall_now();
  if (auto begun = store_.begin(name, PartStore::Flush::kLater); !begun) return fail(begun.error());
  second_copy_ = std::make_unique<PartnerCopy>(access_, store_, plan_partners(name));
  in_draft_.clear();
  progress_ = {};
  for (const auto& [path, state] : listing) {
    const auto known = folders_.known.find(path);
    if (known == folders_.known.end() || known->second.state != state) progress_.total += 2 * state.size;
  }

  PartBuilder builder([this](const ObjectId& id, std::string_view content) { return add_object(id, content); });
  // Small files come first, since they are the likeliest to change while a large one is read.
  for (const bool wants_large : {false, true}) {
    for (const auto& [path, state] : listing) {
      if ((state.size > kMaxObjectBytes) != wants_large) continue;
      const FileRole role = roles.contains(path) ? roles.at(path) : FileRole::kData;
      if (auto added = add_file(builder, path, state, role, rigour); !added) return fail(added.error());
    }
  }
  for (const auto& entry : folders_.inherited) {
    if (!listing.contains(entry.first)) builder.add_deleted(entry.first);
  }
  const auto root = builder.finish();
  if (!root) return fail(root.error());
  remember(builder.manifest(), listing, began);

  pb::Part part;
  part.set_name(name);
  part.set_root(*root);
  part.add_holders(folders_.launch.node());
  return part;
}

Result<> PartMaker::add_object(const ObjectId& id, std::string_view content) {
  progress_.done += content.size();
  if (auto going = access_.tick(); !going) return going;
  if (!in_draft_.insert(id).second) return {};
  const auto added = store_.add_known(id) ? Result<>() : store_.add(id, encode_object(content));
  return added.map([&] { second_copy_->add(id); });
}

Result<> PartMaker::add_file(PartBuilder& builder, const std::string& path, const FileState& state,
                             FileRole role, Rigour rigour) {
  const bool is_left_out = role == FileRole::kUnsure && rigour == Rigour::kAsListed;
  const auto known = folders_.known.find(path);
  pb::Entry* entry = nullptr;
  if (known != folders_.known.end() && (known->second.state == state || is_left_out) &&
      can_reuse(known->second.entry)) {
    entry = &builder.add(known->second.entry);
  } else if (!is_left_out) {
    const auto read =
        builder.read(folders_.tree_of(path), path, state, role == FileRole::kData ? rigour : Rigour::kPrefix);
    if (!read) return fail(read.error());
    entry = *read;
  }
  if (entry == nullptr) return {};
  const auto inherited = folders_.inherited.find(path);
  entry->set_is_inherited(inherited != folders_.inherited.end() && inherited->second == state &&
                          entry->modified() == state.modified);
  return {};
}

// An entry that was restored from other nodes has no objects here, and so its file is read once.
bool PartMaker::can_reuse(const pb::Entry& entry) {
  return std::ranges::all_of(entry.extents(), [this](const pb::Extent& extent) {
    if (in_draft_.contains(extent.object())) return true;
    if (!store_.add_known(extent.object())) return false;
    in_draft_.insert(extent.object());
    second_copy_->add(extent.object());
    return true;
  });
}

void PartMaker::remember(pb::Manifest& manifest, const Listing& listing, WallTime began) {
  const Duration settled_by = began.time_since_epoch() - kDateStep;
  folders_.known.clear();
  for (pb::Entry& entry : *manifest.mutable_entries()) {
    const FileState& state = listing.at(entry.path());
    const bool holds = Duration(state.changed) < settled_by && entry.modified() == state.modified &&
                       entry.size() == state.size;
    KnownFile& known = folders_.known[entry.path()];
    // An entry with no state is still the file's last whole version, for as long as the file is left out.
    if (holds) known.state = state;
    known.entry = std::move(entry);
  }
}

PartnerCopy::Plan PartMaker::plan_partners(const std::string& name) const {
  PartnerCopy::Plan plan{.part = name, .has_sent_part = partner_};
  for (const pb::CopyPeer& partner : folders_.launch.copies().partners()) plan.partners.push_back(&partner);
  std::ranges::stable_partition(plan.partners, [this](const pb::CopyPeer* one) { return one == partner_; });
  return plan;
}

Result<> PartMaker::await_partner(pb::Part& part, const std::function<Result<>(int fd)>& wait) {
  second_copy_->close();
  while (!second_copy_->is_done()) {
    const std::uint64_t left = second_copy_->objects_left() * kMaxObjectBytes;
    progress_.total = std::max(progress_.total, left);
    progress_.done = progress_.total - left;
    if (auto waited = wait(second_copy_->fd()); !waited) return waited;
  }
  return second_copy_->outcome().map([&](const pb::CopyPeer* partner) {
    partner_ = partner;
    if (partner != nullptr) part.add_holders(partner->node());
  });
}

Result<> PartMaker::keep(const pb::Part& part) {
  second_copy_.reset();
  return store_.show_fresh().and_then([&] { return part.holders_size() > 1 ? Result<>() : flush(); });
}

Result<> PartMaker::flush() {
  if (!store_.awaits_seal()) return {};
  return store_.seal([this] { (void)access_.tick(); });
}

void PartMaker::abandon() {
  second_copy_.reset();
  if (!store_.awaits_seal()) store_.abandon();
}

// A failure does no harm, since the next generation prunes again.
void PartMaker::prune_at_partner(const pb::Retention& retention) const {
  if (partner_ == nullptr) return;
  pb::StoreRequest request = store_request(pb::StoreRequest::PRUNE);
  *request.mutable_retention() = retention;
  StoreLink link(access_, *partner_);
  (void)link.ask(std::move(request)).and_then([&] { return link.finish(); });
}

}  // namespace sc
