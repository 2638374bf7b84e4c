// Unix sockets that are files, so that file permissions and mount namespaces decide who can reach them.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

// Both use the file named `socket` in `folder`, however long the folder's path is. `type` is as for socket(2).
// Listening replaces the file of an earlier listener.
Result<Fd> listen_in(const Path& folder, int type, int backlog);
Result<Fd> connect_in(const Path& folder, int type);

}  // namespace sc
