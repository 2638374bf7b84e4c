// The store of a single watcher: an SQLite file, which a thread of its own writes.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/loop/event_loop.hpp"
#include "scwatch/store/store.hpp"

namespace sc {

// Opens the file as SqliteFile::open() does.
Result<std::unique_ptr<Store>> open_sqlite_store(EventLoop& loop, const Path& file);

}  // namespace sc
