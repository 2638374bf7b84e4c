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

  // Reads the key from a file, and refuses a file that other users can access.
  static Result<ClusterKey> load(const Path& file);
  // Does the same as load(), but returns the bytes from which a ClusterKey is made.
  static Result<std::string> load_secret(const Path& file);
  // Writes a new random key to `file`, which must not exist yet.
  static Result<> generate(const Path& file);

  // Returns the TLS key of one identity. It reveals neither the cluster key nor another identity's key.
  std::string derive(std::string_view identity) const;

 private:
  std::string secret_;
};

}  // namespace sc
