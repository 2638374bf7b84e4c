// Turns the bytes of a text file into UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "libbase/result.hpp"

namespace sc {

// Returns the text as UTF-8 with \n line ends and no byte-order mark. The bytes must be UTF-8, or UTF-16 that
// starts with a byte-order mark. An error's message is meant to follow the file's name.
Result<std::string> decode_text(std::string_view bytes);

}  // namespace sc
