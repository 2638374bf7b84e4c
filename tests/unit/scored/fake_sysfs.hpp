// A scratch folder that is laid out as /sys is, for tests to fill with devices.
#pragma once

#include <map>

#include "tests/unit/libbase/checks.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc::test {

class FakeSysfs {
 public:
  const Path& root() const { return folder_.path(); }

  void write(const Path& folder, const std::map<std::string, std::string>& files) const {
    for (const auto& [name, text] : files) {
      const Path file = root() / "class" / folder / name;
      std::filesystem::create_directories(file.parent_path());
      checks::must(replace_file(file, text + "\n"));
    }
  }

  // Adds an Ethernet device that is up.
  void add_netdev(const std::string& name, bool physical = true) {
    write("net/" + name, {{"ifindex", std::to_string(++devices_)},
                          {"type", "1"},
                          {"carrier", "1"},
                          {"carrier_changes", "2"},
                          {"speed", "200000"}});
    if (physical) write("net/" + name, {{"device/vendor", "0x15b3"}});
  }

 private:
  ScratchFolder folder_;
  int devices_ = 0;
};

}  // namespace sc::test
