#include "scored/copier/partner_copy.hpp"

#include "libcomm/job/part_names.hpp"

namespace sc {

PartnerCopy::PartnerCopy(const StoreAccess& access, const PartStore& store, Plan plan)
    : store_(store), plan_(std::move(plan)), thread_([this, &access] {
        EventLoop loop;
        const auto tick = [this]() -> Result<> {
          if (is_given_up_) return fail(Error{"the copy was given up", ECANCELED});
          return {};
        };
        outcome_ = try_partners({loop, access.credentials, access.transport, access.key, tick});
        is_done_ = true;
        bell_.ring();
      }) {}

PartnerCopy::~PartnerCopy() {
  is_given_up_ = true;
  close();
  thread_.join();
}

void PartnerCopy::add(const ObjectId& id) {
  const std::scoped_lock lock(mutex_);
  objects_.push_back(id);
  changed_.notify_one();
}

void PartnerCopy::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  changed_.notify_one();
}

std::size_t PartnerCopy::objects_left() const {
  const std::scoped_lock lock(mutex_);
  return objects_.size() - std::min<std::size_t>(objects_done_, objects_.size());
}

// Returns the objects from this index on, or none once the part is whole.
std::vector<ObjectId> PartnerCopy::await_objects(std::size_t first) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return objects_.size() > first || is_closed_; });
  return {objects_.begin() + static_cast<std::ptrdiff_t>(first), objects_.end()};
}

Result<const pb::CopyPeer*> PartnerCopy::try_partners(const StoreAccess& access) {
  if (plan_.partners.empty()) return nullptr;
  Words reasons;
  for (const pb::CopyPeer* partner : plan_.partners) {
    const auto copied = copy_part(access, *partner).and_then([&] { return copy_sent_part(access, *partner); });
    if (copied) return partner;
    if (copied.error().code != kStoreFailed) return fail(copied.error());
    reasons.push_back(copied.error().message);
  }
  return fail(Error{fmt::format("no other host takes the copy ({})", join(reasons, "; ")), kStoreFailed});
}

Result<> PartnerCopy::copy_part(const StoreAccess& access, const pb::CopyPeer& partner) {
  PartUpload upload(access, partner, plan_.part);
  if (auto begun = upload.begin(); !begun) return begun;
  objects_done_ = 0;
  for (auto objects = await_objects(0); !objects.empty(); objects = await_objects(objects_done_)) {
    if (auto put = put_missing(upload, plan_.part, objects); !put) return put;
  }
  // If the copy was given up, the link's tick fails before the seal is sent.
  return upload.seal();
}

// The code must outlive this node as well as the checkpoint does.
Result<> PartnerCopy::copy_sent_part(const StoreAccess& access, const pb::CopyPeer& partner) {
  if (&partner == plan_.has_sent_part || !store_.has(kSentPart)) return {};
  PartUpload upload(access, partner, kSentPart);
  return upload.begin()
      .and_then([&] { return put_missing(upload, kSentPart, store_.objects_of(kSentPart)); })
      .and_then([&] { return upload.seal(); });
}

Result<> PartnerCopy::put_missing(PartUpload& upload, const std::string& part,
                                  const std::vector<ObjectId>& objects) {
  if (auto offered = upload.offer(objects); !offered) return offered;
  for (const ObjectId& id : objects) {
    ++objects_done_;
    if (!upload.is_missing(id)) continue;
    auto encoded = store_.get(part, id);
    if (!encoded) return fail(encoded.error());
    if (auto added = upload.add(id, std::move(*encoded)); !added) return added;
  }
  return {};
}

}  // namespace sc
