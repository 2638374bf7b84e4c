#include "score/folders/copy_client.hpp"

#include <algorithm>

#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/auth/identity.hpp"
#include "score/client/report.hpp"

namespace sc {

Result<pb::Reply> find_copies(Session& session, pb::Request::FindCopies question) {
  question.set_host_name(host_name());
  pb::Request request;
  *request.mutable_find_copies() = std::move(question);
  auto reply = session.call(std::move(request));
  if (!reply) return reply;
  if (reply->outcome() != pb::Reply::OK) return fail(Error{reply->message()});
  for (pb::CopyPeer& peer : *reply->mutable_copy_peers()) {
    const auto addresses = session.addresses_of(peer.node(), peer.addresses());
    peer.clear_addresses();
    for (const Address& address : addresses) peer.add_addresses(address.text());
  }
  return reply;
}

CopyClient::CopyClient(Session& session, Credentials credentials, std::uint64_t key, std::string doing)
    : credentials_(std::move(credentials)),
      doing_(std::move(doing)),
      access_{session.loop(), credentials_,
              session.config().transport == Transport::kRdma ? Transport::kRdma : Transport::kTcp, key,
              [this] { return show_progress(); }},
      note_due_(boot_now() + 2s) {}

// A user's own ticket gives that user's copies. A holder of the key names the user.
Result<Credentials> CopyClient::credentials_for(const Session& session, const std::string& user) {
  if (session.credentials().identity() != kAdminIdentity) return session.credentials();
  return Credentials::from_ticket(session.credentials().issue(copies_identity(user)));
}

Result<> CopyClient::show_progress() {
  if (progress_.total == 0 || boot_now() < note_due_) return {};
  note_due_ = boot_now() + 5s;
  print_note(fmt::format("{}: {} of {}", doing_, format_size(std::min(progress_.done, progress_.total)),
                         format_size(progress_.total)));
  return {};
}

}  // namespace sc
