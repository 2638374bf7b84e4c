// Carries out one connection's requests to the copies on this node. It blocks, and must have a thread to
// itself, because it gives that thread the file permissions of the user.
#pragma once

#include "libcopy/part_store.hpp"

namespace sc {

class StoreSession {
 public:
  StoreSession(Path copy_dir, std::string node, std::string user)
      : copy_dir_(std::move(copy_dir)), node_(std::move(node)), user_(std::move(user)) {}

  pb::StoreReply serve(const pb::StoreRequest& request);
  // Removes a draft that was never sealed.
  void end();

 private:
  Result<> open(std::uint64_t key);
  Result<> carry_out(const pb::StoreRequest& request, pb::StoreReply& reply);
  Result<> write_draft(const pb::StoreRequest& request, pb::StoreReply& reply);

  Path copy_dir_;
  std::string node_;
  std::string user_;
  Path user_area_;
  std::uint64_t key_ = 0;
  std::unique_ptr<PartStore> store_;
};

}  // namespace sc
