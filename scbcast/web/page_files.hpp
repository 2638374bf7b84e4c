// Lists the files of page/. The build generates the definition: see cmake/Embed.cmake.
#pragma once

#include <span>
#include <string_view>

namespace sc {

struct EmbeddedFile {
  std::string_view name;
  std::string_view bytes;
};

std::span<const EmbeddedFile> page_files();

}  // namespace sc
