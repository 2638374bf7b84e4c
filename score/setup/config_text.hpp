// Changes the watchers in the text of a config, and leaves the owner's other lines and comments as they are.
#pragma once

#include "libbase/config/config.hpp"

namespace sc {

// Returns the text with these watchers in place of its own. With `as_address`, the only watcher is written as
// watch.address. Fails if the text has its watchers in a form that shares lines with other settings.
Result<std::string> with_watchers(std::string_view text, const std::vector<WatcherConfig>& watchers,
                                  bool as_address);
// Returns whether two configs have the same settings, apart from their watchers.
bool differ_only_in_watchers(std::string_view one, std::string_view other);

}  // namespace sc
