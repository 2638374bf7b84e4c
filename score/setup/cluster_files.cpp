#include "score/setup/cluster_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "libbase/os/random.hpp"
#include "libbase/text/encoding.hpp"
#include "libcomm/auth/cluster_key.hpp"

namespace sc {

Result<std::string> read_config_text(const Path& file) {
  return read_file(file, kMaxConfigBytes).and_then([&](const std::string& bytes) {
    return decode_text(bytes).map_error(
        [&](const Error& error) { return Error{file.native() + " " + error.message}; });
  });
}

Result<std::string> read_key_text(const Config& config) {
  return ClusterKey::load(config.key_file).and_then([&](const auto& /*valid*/) {
    return read_file(config.key_file);
  });
}

bool holds_other_text(const Path& file, std::string_view text) {
  const auto bytes = read_file(file);
  if (!bytes) return bytes.error().code != ENOENT;
  return *bytes != text && trim(decode_text(*bytes).value_or(*bytes)) != trim(text);
}

Result<> put_file(const Path& file, std::string_view text, mode_t mode) {
  if (access(file.c_str(), F_OK) == 0 && !holds_other_text(file, text)) return {};
  std::error_code ignored;
  std::filesystem::create_directories(file.parent_path(), ignored);
  // A symbolic link stays one.
  const Path target = std::filesystem::weakly_canonical(file, ignored);
  // Hosts that share a home write the same file at the same time.
  const Path draft = fmt::format("{}.{:x}", target.native(), random_id());
  const Fd written(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!written || !write_all(written.get(), text) || fchmod(written.get(), mode) != 0 ||
      fsync(written.get()) != 0 || rename(draft.c_str(), target.c_str()) != 0) {
    const auto failure = fail_errno("cannot write {}", file.native());
    unlink(draft.c_str());
    return failure;
  }
  if (const auto folder = open_file(target.parent_path(), O_RDONLY | O_DIRECTORY)) fsync(folder->get());
  return {};
}

}  // namespace sc
