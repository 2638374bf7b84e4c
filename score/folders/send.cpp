#include "score/folders/send.hpp"

#include <list>

#include "libcomm/job/part_names.hpp"
#include "libcopy/part_builder.hpp"
#include "libcopy/part_upload.hpp"
#include "score/client/report.hpp"
#include "score/folders/copy_client.hpp"

namespace sc {
namespace {

constexpr int kWantedCopies = 2;

// Reads the whole folder, and returns the root of its part.
Result<ObjectId> read_sent_folder(const Listing& listing, ObjectSink sink) {
  FileTree tree(".", 0);
  PartBuilder builder(std::move(sink));
  for (const auto& [path, state] : listing) {
    // A log in the folder may grow while it is read, which is no reason to refuse the job.
    if (const auto read = builder.read(tree, path, state, Rigour::kPrefix); !read) {
      if (read.error().code != EACCES) return fail(read.error());
      return fail("{}; name it in .scoreignore to leave it out", read.error().message);
    }
  }
  return builder.finish();
}

class Sender {
 public:
  Sender(CopyClient& client, const Listing& listing) : client_(client), listing_(listing) {}

  // The first reading only names the objects, so that nothing has to be held in memory or sent in vain.
  Result<> survey() {
    const auto note = [this](const ObjectId& id, std::string_view content) {
      sizes_[id] = content.size();
      return Result<>();
    };
    return read_sent_folder(listing_, note).map([this](const ObjectId& root) { root_ = root; });
  }

  // Sends to these nodes in one reading, so that they get the same even if a file changes. After an error with
  // the code kStoreFailed, failed_node() says which of them is at fault.
  Result<pb::Part> send_to(const std::vector<const pb::CopyPeer*>& peers) {
    std::vector<ObjectId> ids;
    ids.reserve(sizes_.size());
    for (const auto& entry : sizes_) ids.push_back(entry.first);
    CopyProgress& progress = client_.progress();
    progress = {};
    std::list<PartUpload> uploads;
    for (const pb::CopyPeer* peer : peers) {
      PartUpload& upload = uploads.emplace_back(client_.access(), *peer, kSentPart);
      const auto offered = upload.begin().and_then([&] { return upload.offer(ids); });
      if (!check(upload, offered)) return fail(offered.error());
      for (const auto& [id, size] : sizes_) progress.total += upload.is_missing(id) ? size : 0;
    }

    const auto put = [&](const ObjectId& id, std::string_view content) -> Result<> {
      for (PartUpload& upload : uploads) {
        if (!upload.is_missing(id)) continue;
        progress.done += content.size();
        if (auto added = check(upload, upload.add(id, encode_object(content))); !added) return added;
      }
      return {};
    };
    const bool has_all =
        std::ranges::none_of(uploads, [this](const auto& one) { return one.is_missing(root_); });
    const auto root = has_all && progress.total == 0 ? root_ : read_sent_folder(listing_, put);
    if (!root) return fail(root.error());
    pb::Part part;
    part.set_name(kSentPart);
    part.set_root(*root);
    for (PartUpload& upload : uploads) {
      if (auto sealed = check(upload, upload.seal()); !sealed) return fail(sealed.error());
      part.add_holders(upload.node());
    }
    return part;
  }

  const std::string& failed_node() const { return failed_node_; }

 private:
  Result<> check(const PartUpload& upload, Result<> outcome) {
    if (!outcome) failed_node_ = upload.node();
    return outcome;
  }

  CopyClient& client_;
  const Listing& listing_;
  std::map<ObjectId, std::size_t> sizes_;
  ObjectId root_;
  std::string failed_node_;
};

}  // namespace

Result<> send_folder(Session& session, const Listing& listing, pb::JobSpec& spec) {
  pb::Request::FindCopies question;
  *question.mutable_preferred() = spec.node_list();
  const auto found = find_copies(session, question);
  if (!found) return fail(found.error());
  if (found->copy_peers().empty()) return fail("no node is up that could take this folder; see `score status`");
  auto credentials = CopyClient::credentials_for(session, spec.user().name());
  if (!credentials) return fail(credentials.error());
  CopyClient client(session, std::move(*credentials), spec.folders().key(), "sending this folder");
  Sender sender(client, listing);
  if (auto surveyed = sender.survey(); !surveyed) return surveyed;

  std::vector<const pb::CopyPeer*> peers;
  for (const pb::CopyPeer& peer : found->copy_peers()) peers.push_back(&peer);
  const int wanted = std::min(kWantedCopies, found->copy_peers_size());
  Words reasons;
  while (std::ssize(peers) >= wanted) {
    auto part = sender.send_to({peers.begin(), peers.begin() + wanted});
    if (part) {
      if (wanted < kWantedCopies && session.config().nodes.size() > 1)
        print_note(fmt::format("only {} is up, so the sent folder has one copy", part->holders(0)));
      *spec.mutable_folders()->mutable_sent() = std::move(*part);
      return {};
    }
    if (part.error().code != kStoreFailed) return fail(part.error());
    reasons.push_back(part.error().message);
    std::erase_if(peers, [&](const pb::CopyPeer* peer) { return peer->node() == sender.failed_node(); });
  }
  return fail("cannot put this folder on {} ({})", count_of(static_cast<std::size_t>(wanted), "node"),
              join(reasons, "; "));
}

}  // namespace sc
