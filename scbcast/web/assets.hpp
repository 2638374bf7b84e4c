// Looks up the dashboard's files, which are built into the program.
#pragma once

#include <optional>
#include <string_view>

namespace sc {

// Both views last as long as the program.
struct Asset {
  std::string_view type;  // For the Content-Type header.
  std::string_view body;
};

// Finds the file for a URL's path, which has no query: "/" or "/main.js".
std::optional<Asset> find_asset(std::string_view path);

}  // namespace sc
