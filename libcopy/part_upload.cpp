#include "libcopy/part_upload.hpp"

namespace sc {

Result<> PartUpload::offer(const std::vector<ObjectId>& objects) {
  constexpr std::size_t kObjectsPerOffer = 4096;
  present_.insert(objects.begin(), objects.end());
  const auto note_missing = [this](const pb::StoreReply& reply) {
    for (const ObjectId& id : reply.missing()) present_.erase(id);
    return Result<>();
  };
  for (std::size_t first = 0; first < objects.size(); first += kObjectsPerOffer) {
    pb::StoreRequest offer = store_request(pb::StoreRequest::OFFER, part_);
    for (std::size_t at = first; at < std::min(first + kObjectsPerOffer, objects.size()); ++at)
      offer.add_objects(objects[at]);
    if (auto asked = link_.ask(std::move(offer), note_missing); !asked) return asked;
  }
  return link_.finish();
}

Result<> PartUpload::add(const ObjectId& id, std::string encoded) {
  present_.insert(id);
  pb::StoreRequest put = store_request(pb::StoreRequest::PUT, part_);
  put.add_objects(id);
  put.set_data(std::move(encoded));
  return link_.ask(std::move(put));
}

// The node drops a draft after any failure, so the seal cannot succeed for a part with a gap.
Result<> PartUpload::seal() {
  return link_.ask(store_request(pb::StoreRequest::SEAL, part_)).and_then([this] { return link_.finish(); });
}

}  // namespace sc
