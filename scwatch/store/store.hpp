// Where the watcher's decisions last. The interface is this narrow so that another kind of store can follow.
#pragma once

#include <functional>
#include <memory>

#include "libbase/log/log.hpp"
#include "libbase/os/files.hpp"
#include "scwatch/core/records.pb.h"

namespace sc {

// Both calls block.
class Store {
 public:
  virtual ~Store() = default;
  virtual Result<pb::Batch> load() = 0;
  // Writes all of the batch or none of it. After a success, a restart will find it, and no file of the store
  // holds the spec of a job that has ended. After a failure, the caller repeats the same batch.
  virtual Result<> commit(const pb::Batch& batch) = 0;
};

inline constexpr int kSchemaVersion = 1;

// Makes the file if there never was one. One that is damaged or from a later version is refused, and left as it
// is. The caller has claimed the file's folder.
//
// From its first commit on, the store writes itself out again if its files are deleted, replaced or changed by
// another program. It says so through `tell`, which any thread may call.
Result<std::unique_ptr<Store>> open_sqlite_store(const Path& file,
                                                 std::function<void(const LogLine&)> tell = write_log);

}  // namespace sc
