#include "libbase/os/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <thread>

#include "libbase/time/backoff.hpp"
#include "libbase/time/clock.hpp"

namespace sc {

Result<Fd> open_file(const Path& path, int flags) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file) return fail_errno("cannot open {}", path.native());
  return file;
}

Result<std::string> read_to_end(int fd, std::size_t max_bytes) {
  std::string content;
  std::array<char, 16 * kKiB> buffer{};
  while (content.size() <= max_bytes) {
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) return fail(Error{errno_text(errno), errno});
    if (count > 0) content.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return fail("it is larger than {}", format_size(max_bytes));
}

Result<std::string> read_file(const Path& path, std::size_t max_bytes) {
  const auto file = open_file(path, O_RDONLY);
  if (!file) return fail(file.error());
  return read_to_end(file->get(), max_bytes).map_error([&](const Error& error) {
    return Error{fmt::format("cannot read {}: {}", path.native(), error.message), error.code};
  });
}

Result<> replace_file(const Path& path, std::string_view content) {
  const Path draft = path.native() + ".new";
  const auto file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file) return fail(file.error());
  if (!write_all(file->get(), content) || rename(draft.c_str(), path.c_str()) != 0) {
    return fail_errno("cannot write {}", path.native());
  }
  return {};
}

Result<> make_private_folder(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) return fail("cannot make the folder {}: {}", path.parent_path().native(), error.message());
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    return fail_errno("cannot make the folder {}", path.native());
  }
  return {};
}

Words list_folder(const Path& path) {
  Words names;
  std::error_code error;
  for (std::filesystem::directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
    names.push_back(at->path().filename());
  }
  return names;
}

Path link_target(const Path& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

void remove_tree(const Path& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Result<Fd> lock_file(const Path& path, Duration wait) {
  auto file = open_file(path, O_RDWR | O_CREAT);
  const TimePoint deadline = boot_now() + wait;
  for (unsigned tries = 0; file && flock(file->get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK || boot_now() >= deadline) return fail_errno("cannot lock {}", path.native());
    std::this_thread::sleep_for(Backoff{200us, 20ms}.delay(tries));
  }
  return file;
}

Result<Fd> claim_state_folder(const Path& folder) {
  if (auto made = make_private_folder(folder); !made) {
    return fail("{}; set cluster.state_dir to a folder that this user may write", made.error().message);
  }
  // Wait a moment, because a daemon that was just killed may still hold the lock.
  auto lock = lock_file(folder / "lock", 1s);
  if (!lock && lock.error().code == EWOULDBLOCK) {
    return fail("already running: process {} holds the lock on {}; stop it first",
                trim(read_file(folder / "lock").value_or("?")), folder.native());
  }
  // The pid serves only the message above, so a full disk is no reason to fail.
  if (lock && ftruncate(lock->get(), 0) == 0) (void)write_all(lock->get(), fmt::format("{}\n", getpid()));
  return lock;
}

}  // namespace sc
