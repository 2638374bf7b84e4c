// What a daemon hands to the program that replaces it, so that a reload can be undone.
//
// Each field travels in a memory file of its own, and an environment variable lists their descriptors. After an
// upgrade the reader is a later version, so fields are only ever added at the end.
#pragma once

#include <fcntl.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "libbase/os/memory_file.hpp"
#include "libbase/os/process.hpp"

namespace sc {

struct DaemonHandover {
  static constexpr const char* kVariable = "SCORE_HANDOVER";

  auto fields() { return std::array{&config_file, &config, &state_dir, &key, &failure}; }

  // The first four fields are what the daemon last ran on.
  std::string config_file;
  std::string config;
  std::string state_dir;
  std::string key;
  std::string failure;  // Why the files on disk could not be used. It is empty until they have been tried.
};

struct PackedHandover {
  std::vector<Fd> files;  // These stay open across an exec.
  std::string variable;   // It has the form NAME=value.
};

inline Result<PackedHandover> pack_handover(DaemonHandover handover) {
  PackedHandover packed;
  Words numbers;
  for (const std::string* field : handover.fields()) {
    auto file = memory_file("handover", *field);
    if (!file) return fail("cannot hand the config on: {}", errno_text(file.error().code));
    fcntl(file->get(), F_SETFD, 0);
    numbers.push_back(std::to_string(file->get()));
    packed.files.push_back(std::move(*file));
  }
  packed.variable = fmt::format("{}={}", DaemonHandover::kVariable, join(numbers, ","));
  return packed;
}

// Returns what the previous process handed over, if this start is a reload. Call it before any thread starts.
inline std::optional<DaemonHandover> take_handover() {
  const std::string numbers = environment_value(DaemonHandover::kVariable);
  if (numbers.empty()) return {};
  unsetenv(DaemonHandover::kVariable);
  DaemonHandover handover;
  const auto fields = handover.fields();
  for (std::size_t index = 0; const std::string_view number : split(numbers, ',')) {
    const Fd file(parse_number<int>(number).value_or(-1));
    auto text = read_to_end(file.get(), 16 * kMiB);
    if (!text) return {};
    if (index < fields.size()) *fields.at(index) = std::move(*text);
    ++index;
  }
  return handover;
}

}  // namespace sc
