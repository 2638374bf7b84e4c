// The secret that makes a host part of the cluster.
#pragma once

#include <string>
#include <string_view>

#include "libbase/os/files.hpp"
#include "libcomm/auth/identity.hpp"

namespace sc {

class ClusterKey {
 public:
  explicit ClusterKey(std::string secret) : secret_(std::move(secret)) {}

  // Refuses a file that others can read.
  static Result<ClusterKey> load(const Path& file);
  // The same, as the bytes that make a ClusterKey.
  static Result<std::string> load_secret(const Path& file);
  // Never overwrites.
  static Result<> generate(const Path& file);

  // The TLS key of one identity. It reveals neither the cluster key nor another identity's key.
  std::string derive(std::string_view identity) const;

 private:
  std::string secret_;
};

}  // namespace sc
