// Lets `score` reach one job's copies on the nodes, and tells the user how a long copy is going.
#pragma once

#include "libcopy/tree_writer.hpp"
#include "score/client/session.hpp"

namespace sc {

// Asks the watcher where a job's copies are, or with job 0, where a folder may be sent. The peers of the reply
// have every address that this host knows for them.
Result<pb::Reply> find_copies(Session& session, pb::Request::FindCopies question);

class CopyClient {
 public:
  // `doing` starts each note about the progress, as in "sending this folder".
  CopyClient(Session& session, Credentials credentials, std::uint64_t key, std::string doing);
  CopyClient(const CopyClient&) = delete;
  CopyClient& operator=(const CopyClient&) = delete;
  ~CopyClient() = default;

  // Returns the credentials that give the copies of this user.
  static Result<Credentials> credentials_for(const Session& session, const std::string& user);

  const StoreAccess& access() const { return access_; }
  CopyProgress& progress() { return progress_; }

 private:
  Result<> show_progress();

  Credentials credentials_;
  std::string doing_;
  StoreAccess access_;
  CopyProgress progress_;
  TimePoint note_due_;
};

}  // namespace sc
