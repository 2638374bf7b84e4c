// Finds and reads the captures of real fabrics, which are kept outside the project.
#pragma once

#include <gtest/gtest.h>

#include "libbase/os/files.hpp"
#include "libbase/os/process.hpp"
#include "libtopo/readers/read.hpp"

namespace sc::topo {

class Samples : public testing::Test {
 protected:
  void SetUp() override {
    for (Path folder = own_program(); folder.has_relative_path(); folder = folder.parent_path()) {
      samples_ = folder.parent_path() / "shared/samples";
      if (std::error_code unreadable; exists(samples_, unreadable)) return;
    }
    GTEST_SKIP() << "the captures in ../shared/samples are missing";
  }

  std::string text_of(const std::string& name) const { return read_file(samples_ / name).value(); }

  // Reads one file, or all the files in a folder.
  Fabric read(const std::string& name) const {
    std::vector<SavedFile> files;
    for (const std::string& file : list_folder(samples_ / name))
      files.push_back({file, text_of(Path(name) / file)});
    if (files.empty()) files.push_back({name, text_of(name)});
    auto fabric = read_saved(files);
    if (!fabric) throw std::runtime_error(fabric.error().message);
    return *fabric;
  }

  Path samples_;
};

}  // namespace sc::topo
