#include "score/folders/sent_listing.hpp"

#include <sys/wait.h>

#include <array>
#include <csignal>
#include <ranges>

#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"
#include "libbase/time/clock.hpp"
#include "libcopy/file_tree.hpp"

namespace sc {
namespace {

// Once the folder is known to be too large, the search for its largest entries goes on for this long.
constexpr Duration kBlameTime = 1s;
constexpr std::size_t kEntriesNamed = 5;

struct Tally {
  std::uint64_t bytes = 0;
  std::size_t entries = 0;

  void add(std::uint64_t size) {
    bytes += size;
    ++entries;
  }
};

class Survey {
 public:
  explicit Survey(std::uint64_t max_bytes) : max_bytes_(max_bytes) {}

  void add(const std::string& path) {
    struct stat info{};
    const auto state = lstat(path.c_str(), &info) == 0 ? state_from(info) : std::nullopt;
    if (!state) return;
    listing_["0/" + path] = *state;
    // The holes of a sparse file are not sent.
    const std::uint64_t size = std::min(state->size, static_cast<std::uint64_t>(info.st_blocks) * 512);
    const bool is_below = path.find('/') != std::string::npos || state->is_folder();
    all_.add(size);
    by_top_name_[path.substr(0, path.find('/')) + (is_below ? "/" : "")].add(size);
  }

  bool is_too_large() const { return all_.bytes > max_bytes_ || all_.entries > kMaxSentEntries; }
  Listing take_listing() { return std::move(listing_); }

  Error refusal() const {
    const bool by_size = all_.bytes > max_bytes_;
    std::multimap<std::uint64_t, std::string, std::greater<>> largest;
    for (const auto& [name, tally] : by_top_name_) {
      largest.emplace(by_size ? tally.bytes : tally.entries,
                      fmt::format("{} ({})", printable(name, 100),
                                  by_size ? format_size(tally.bytes) : count_of(tally.entries, "file")));
    }
    Words named;
    for (const auto& entry : largest | std::views::take(kEntriesNamed)) named.push_back(entry.second);
    return {
        fmt::format("this folder is too large for --send, with over {}. The largest entries: {}. Name what the "
                    "job does not need in .scoreignore{}",
                    by_size ? format_size(max_bytes_) : count_of(kMaxSentEntries, "file"), join(named, ", "),
                    by_size ? ", or raise --send-limit" : "")};
  }

 private:
  std::uint64_t max_bytes_;
  Listing listing_;
  Tally all_;
  std::map<std::string, Tally> by_top_name_;
};

void read_paths(const Fd& pipe, const Words& left_out, Survey& survey) {
  std::array<char, 16 * kKiB> buffer{};
  std::string path;
  for (TimePoint deadline = kNever; boot_now() < deadline;) {
    const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
    if (count <= 0) return;
    for (const char byte : std::string_view(buffer.data(), static_cast<std::size_t>(count))) {
      if (byte == '\0') {
        const auto holds_path = [&](const std::string& folder) {
          return (path + "/").starts_with(folder + "/");
        };
        if (std::ranges::none_of(left_out, holds_path)) survey.add(path);
        path.clear();
      } else {
        path += byte;
      }
    }
    if (survey.is_too_large()) deadline = std::min(deadline, boot_now() + kBlameTime);
  }
}

}  // namespace

Result<Listing> list_sent_folder(std::uint64_t max_bytes, const Words& left_out) {
  auto paths = make_pipe();
  auto errors = make_pipe();
  if (!paths || !errors) return fail(paths ? errors.error() : paths.error());
  const auto pid = spawn({sibling_program("scignore")}, {-1, paths->write_end.get(), errors->write_end.get()});
  if (!pid) return fail("--send needs scignore beside {}: {}", own_program().native(), pid.error().message);
  paths->write_end.reset();
  errors->write_end.reset();

  Survey survey(max_bytes);
  read_paths(paths->read_end, left_out, survey);
  if (survey.is_too_large()) kill(*pid, SIGKILL);
  const std::string complaint = read_to_end(errors->read_end.get(), 64 * kKiB).value_or("");
  int status = 0;
  waitpid(*pid, &status, 0);
  if (survey.is_too_large()) return fail(survey.refusal());
  if (!complaint.empty() && status != 0) return fail("--send: {}", trim(complaint));
  if (status != 0) return fail("--send: scignore {}", describe_exit(status));
  return survey.take_listing();
}

}  // namespace sc
