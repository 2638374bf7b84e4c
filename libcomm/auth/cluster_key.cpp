#include "libcomm/auth/cluster_key.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "libbase/os/random.hpp"

namespace sc {
namespace {

constexpr std::size_t kKeyBytes = 32;

}  // namespace

Result<ClusterKey> ClusterKey::load(const Path& file) {
  return load_secret(file).map([](std::string secret) { return ClusterKey(std::move(secret)); });
}

Result<std::string> ClusterKey::load_secret(const Path& file) {
  struct stat info{};
  if (stat(file.c_str(), &info) != 0 && errno == ENOENT) {
    return fail(
        "the cluster key {0} does not exist; copy it from another node, or make the first with "
        "`score keygen {0}`",
        file.native());
  }
  if ((info.st_mode & (S_IRWXG | S_IRWXO)) != 0 && S_ISREG(info.st_mode)) {
    return fail("the cluster key {0} is open to other users (mode {1:03o}); run `chmod 600 {0}`", file.native(),
                info.st_mode & 0777U);
  }
  const auto content = read_file(file, 64 * kKiB);
  if (!content) return fail("cannot use the cluster key: {}", content.error().message);
  // An editor's line end is not part of the key.
  const std::string_view secret = trim(*content);
  if (secret.size() < kKeyBytes) {
    return fail("the cluster key {} is too short; make a new one with `score keygen`", file.native());
  }
  return std::string(secret);
}

Result<> ClusterKey::generate(const Path& file) {
  const auto out = open_file(file, O_WRONLY | O_CREAT | O_EXCL);
  if (!out && out.error().code == EEXIST) {
    return fail(
        "{} already exists; a new key would lock out every node that has this one. Remove it first if "
        "you mean that",
        file.native());
  }
  if (!out) return fail(out.error());
  std::string hex;
  for (const char byte : random_bytes(kKeyBytes))
    hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  if (const auto written = write_all(out->get(), hex + "\n"); !written) {
    unlink(file.c_str());
    return fail("cannot write {}: {}", file.native(), errno_text(written.error().code));
  }
  return {};
}

std::string ClusterKey::derive(std::string_view identity) const {
  const std::string label = fmt::format("scorewatch tls 1:{}", identity);
  std::string key(kKeyBytes, '\0');
  if (HMAC(EVP_sha256(), secret_.data(), static_cast<int>(secret_.size()),
           reinterpret_cast<const unsigned char*>(label.data()), label.size(),
           reinterpret_cast<unsigned char*>(key.data()), nullptr) == nullptr) {
    // On failure, return a key that nobody holds. A key of zeros would let anybody in.
    return random_bytes(kKeyBytes);
  }
  return key;
}

}  // namespace sc
