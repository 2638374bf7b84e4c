// A new, empty folder for one test, which is removed with all its content afterwards.
#pragma once

#include <gtest/gtest.h>

#include "libbase/os/files.hpp"

namespace sc::test {

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string pattern = testing::TempDir() + "scorewatch-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
    path_ = pattern;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove_tree(path_); }

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace sc::test
