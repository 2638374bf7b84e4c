#include "scwatch/store/sqlite_store.hpp"

#include "libbase/log/log.hpp"
#include "libcomm/loop/worker.hpp"
#include "scwatch/store/sqlite_file.hpp"

namespace sc {
namespace {

class SqliteStore : public Store {
 public:
  SqliteStore(EventLoop& loop, std::unique_ptr<SqliteFile> file) : file_(std::move(file)), thread_(loop) {}

  Result<pb::Batch> load() override { return file_->load(); }

  void commit(Term term, std::shared_ptr<const pb::Batch> batch,
              std::function<void(CommitResult)> done) override {
    thread_.run([file = file_, term, batch] { return file->commit(term, *batch); }, std::move(done));
  }

 private:
  std::shared_ptr<SqliteFile> file_;  // The thread shares it, because a stuck write can outlive the store.
  Worker thread_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_sqlite_store(EventLoop& loop, const Path& file) {
  auto opened = SqliteFile::open(file, write_log);
  if (!opened) return fail(opened.error());
  return std::make_unique<SqliteStore>(loop, std::move(*opened));
}

}  // namespace sc
