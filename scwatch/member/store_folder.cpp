#include "scwatch/member/store_folder.hpp"

#include <fcntl.h>

#include <algorithm>

#include "libbase/log/log.hpp"
#include "scwatch/store/sqlite_file.hpp"

namespace sc {
namespace {

// In the order of pb::Holding::Kind.
constexpr auto kKindNames =
    std::to_array<std::string_view>({"nothing", "sqlite", "imported", "exported", "member"});

// Only a plain "no such file" counts. A disk that fails to answer must not be taken for a wiped one.
bool is_missing(const Path& path) { return access(path.c_str(), F_OK) != 0 && errno == ENOENT; }

std::optional<pb::Holding> parse_holding(std::string_view line) {
  const auto words = split(trim(line), ' ');
  if (words.size() != 3) return {};
  const auto* const kind = std::ranges::find(kKindNames, words[0]);
  const auto generation = parse_number<std::uint32_t>(words[1]);
  const auto id = parse_number<std::uint64_t>(words[2]);
  if (kind == kKindNames.end() || !generation || !id) return {};
  pb::Holding holding;
  holding.set_kind(static_cast<pb::Holding::Kind>(kind - kKindNames.begin()));
  holding.set_generation(*generation);
  holding.set_id(*id);
  return holding;
}

Result<> rename_durably(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return fail_errno("cannot write {}", to.native());
  return open_file(to.parent_path(), O_RDONLY | O_DIRECTORY).and_then([&](const Fd& folder) -> Result<> {
    if (fsync(folder.get()) != 0) return fail_errno("cannot write {}", to.native());
    return {};
  });
}

Result<> commit_to(SqliteFile& file, const pb::Batch& batch) {
  const CommitResult result = file.commit(Term{batch.cluster().term()}, batch);
  if (result.outcome != CommitResult::Outcome::kCommitted) return fail("{}", result.message);
  return {};
}

}  // namespace

Result<pb::Holding> StoreFolder::holding() const {
  const Path file = path_ / "holding";
  const auto line = is_missing(file) ? Result<std::string>("sqlite 0 0") : read_file(file, kKiB);
  if (!line) return fail(line.error());
  const auto holding = parse_holding(*line);
  if (!holding)
    return fail("{} is damaged; if other watchers have the store, move {} away", file.native(), path_.native());
  if (holding->kind() == pb::Holding::EXPORTED) return *holding;
  if (is_on_sites_etcd(*holding)) return *holding;
  // Files that the line does not name are left over from a crash, and must never count.
  const bool is_member = holding->kind() == pb::Holding::MEMBER;
  const Path needed = is_member ? member_folder(holding->id()) / "member/wal" : sqlite_file();
  return is_missing(needed) ? pb::Holding() : *holding;
}

Result<> StoreFolder::set_holding(const pb::Holding& holding) const {
  const Path draft = path_ / "holding.new";
  const auto file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file) return fail(file.error());
  const std::string line = fmt::format("{} {} {}\n", kKindNames.at(static_cast<std::size_t>(holding.kind())),
                                       holding.generation(), holding.id());
  if (!write_all(file->get(), line) || fsync(file->get()) != 0)
    return fail_errno("cannot write {}", draft.native());
  return rename_durably(draft, path_ / "holding");
}

Result<> StoreFolder::switch_to(const pb::Holding& next, bool keeps_a_copy) const {
  if (auto written = set_holding(next); !written) return written;
  const Path retired = path_ / "retired";
  if (keeps_a_copy) {
    remove_tree(retired);
    if (auto made = make_private_folder(retired); !made) return made;
    log(Level::kWarning, "another store has taken the place of this host's, which is kept in {}",
        retired.native());
  }
  for (const std::string& name : list_folder(path_)) {
    const bool is_old_file = name.starts_with("store.db") && next.kind() != pb::Holding::IMPORTED;
    const bool is_old_member = name.starts_with("etcd-") && path_ / name != member_folder(next.id());
    if (!is_old_file && !is_old_member) continue;
    if (!keeps_a_copy) {
      remove_tree(path_ / name);
    } else if (auto moved = rename_durably(path_ / name, retired / name); !moved) {
      return moved;
    }
  }
  return {};
}

Result<> StoreFolder::run_alone(const pb::Holding& holding) const {
  if (is_missing(path_ / "holding") || holding.kind() == pb::Holding::SQLITE) return {};
  pb::Holding alone = holding;
  alone.set_kind(pb::Holding::SQLITE);
  return set_holding(alone);
}

Result<pb::Batch> StoreFolder::read_sqlite() const {
  const auto file = SqliteFile::open(sqlite_file(), write_log);
  if (!file) return fail(file.error());
  auto all = (*file)->load();
  if (!all) return all;
  // Only a store that has been committed to folds its log in when it is closed.
  pb::Batch unchanged;
  *unchanged.mutable_cluster() = all->cluster();
  if (const auto folded = commit_to(**file, unchanged); !folded) return fail(folded.error());
  return all;
}

Result<> StoreFolder::write_sqlite(const pb::Batch& all) const {
  const Path drafts = path_ / "import";
  remove_tree(drafts);
  auto written = make_private_folder(drafts)
                     .and_then([&] { return SqliteFile::open(drafts / "store.db", write_log); })
                     .and_then([&](const std::unique_ptr<SqliteFile>& file) { return commit_to(*file, all); });
  if (!written) return written;
  if (!is_missing(drafts / "store.db-wal"))
    return fail("cannot finish writing {}", (drafts / "store.db").native());
  for (const std::string& name : list_folder(path_)) {
    if (name.starts_with("store.db-")) remove_tree(path_ / name);
  }
  auto moved = rename_durably(drafts / "store.db", sqlite_file());
  remove_tree(drafts);
  return moved;
}

}  // namespace sc
