// Asks the watcher now and then which of this node's copies are still needed, and removes the old ones.
#pragma once

#include "libbase/os/files.hpp"
#include "libcomm/loop/worker.hpp"
#include "libcomm/proto/copies.pb.h"

namespace sc {

class CopyCollector {
 public:
  using Ask = std::function<void(const pb::HeldCopies&)>;

  CopyCollector(EventLoop& loop, Path copy_dir, std::string node, Ask ask);

  void on_verdicts(pb::HeldCopies held);

 private:
  void look_later();

  Path copy_dir_;
  std::string node_;
  Ask ask_;
  bool awaits_verdicts_ = false;  // The answer comes once on each path, and is taken only once.
  Timer timer_;
  Worker disk_;
};

}  // namespace sc
