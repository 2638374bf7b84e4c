#include "libcopy/part_reader.hpp"

#include <algorithm>

#include "libcopy/merge.hpp"

namespace sc {

Result<> PartReader::read(const pb::Part& part, const std::vector<ObjectId>& objects, const ObjectSink& sink) {
  std::deque<ObjectId> left(objects.begin(), objects.end());
  if (auto done = read_own(part, left, sink); !done || left.empty()) return done;

  std::vector<const pb::CopyPeer*> holders;
  for (const pb::CopyPeer& peer : peers_) {
    if (std::ranges::count(part.holders(), peer.node()) > 0) holders.push_back(&peer);
  }
  std::ranges::stable_partition(holders, [&](const auto* peer) { return !failed_.contains(peer->node()); });
  Words reasons;
  for (const pb::CopyPeer* holder : holders) {
    // A holder closes the connection of a reader that has long been frozen, so it is asked while that helps.
    Result<> done;
    for (std::size_t before = SIZE_MAX; left.size() < before;) {
      before = left.size();
      done = read_from(*holder, part, left, sink);
      if (done || done.error().code != kStoreFailed) return done;
    }
    failed_.insert(holder->node());
    reasons.push_back(done.error().message);
  }
  if (reasons.empty()) return fail("no node that holds the copy is in the cluster any more");
  return fail("no node can give the copy ({})", join(reasons, "; "));
}

// Leaves in `left` the objects that this node lacks, or has only damaged.
Result<> PartReader::read_own(const pb::Part& part, std::deque<ObjectId>& left, const ObjectSink& sink) const {
  if (own_ == nullptr || !own_->has(part.name())) return {};
  for (const ObjectId& id : std::exchange(left, {})) {
    if (auto going = access_.tick(); !going) return going;
    auto done = decode_object(id, own_->get(part.name(), id).value_or(""), sink);
    if (!done && done.error().code != EBADMSG) return done;
    if (!done) left.push_back(id);
  }
  return {};
}

Result<> PartReader::read_from(const pb::CopyPeer& peer, const pb::Part& part, std::deque<ObjectId>& left,
                               const ObjectSink& sink) const {
  StoreLink link(access_, peer);
  const auto take = [&](const pb::StoreReply& reply) -> Result<> {
    auto done = decode_object(left.front(), reply.data(), sink);
    if (done) left.pop_front();
    if (done || done.error().code != EBADMSG) return done;
    return fail(Error{fmt::format("{}: {}", peer.node(), done.error().message), kStoreFailed});
  };
  for (const ObjectId& id : std::deque(left)) {
    pb::StoreRequest get = store_request(pb::StoreRequest::GET, part.name());
    get.add_objects(id);
    if (auto asked = link.ask(std::move(get), take); !asked) return asked;
  }
  return link.finish();
}

Result<pb::Manifest> PartReader::read_manifest(const pb::Part& part, std::vector<ObjectId>* objects) {
  std::map<ObjectId, std::string> contents;
  const auto keep = [&](const ObjectId& id, std::string_view content) {
    contents[id] = content;
    return Result<>();
  };
  if (auto done = read(part, {part.root()}, keep); !done) return fail(done.error());
  std::vector<ObjectId> pieces;
  for (std::size_t at = 0; at < contents[part.root()].size(); at += kObjectIdBytes)
    pieces.push_back(contents[part.root()].substr(at, kObjectIdBytes));
  if (auto done = read(part, pieces, keep); !done) return fail(done.error());

  std::string bytes;
  for (const ObjectId& piece : pieces) bytes += contents[piece];
  pb::Manifest manifest;
  if (!parse_message(bytes, manifest)) return fail("the copy is damaged: its list of files makes no sense");
  if (auto sound = check_manifest(manifest); !sound) return fail(sound.error());
  pieces.push_back(part.root());
  if (objects != nullptr) *objects = std::move(pieces);
  return manifest;
}

}  // namespace sc
