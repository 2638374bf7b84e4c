// The files in conf/systemd/, which the build compiles into `score` for hosts that lack the package's units.
#pragma once

#include <span>
#include <string_view>

namespace sc {

struct EmbeddedFile {
  std::string_view name;
  std::string_view bytes;
};

std::span<const EmbeddedFile> unit_templates();

}  // namespace sc
