// Reads and writes the config and the key of a lasting cluster on this host.
#pragma once

#include <sys/types.h>

#include "libbase/config/config.hpp"

namespace sc {

// Returns the text with plain line ends, whatever its encoding.
Result<std::string> read_config_text(const Path& file);
// Returns the key file's content, if that is a usable key.
Result<std::string> read_key_text(const Config& config);
// Returns whether the file exists and holds something other than `text`.
bool holds_other_text(const Path& file, std::string_view text);
// Writes the file unless it holds `text` already. After a crash, it has either the old content or the new.
Result<> put_file(const Path& file, std::string_view text, mode_t mode = 0644);

}  // namespace sc
