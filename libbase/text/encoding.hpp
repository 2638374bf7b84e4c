// Reads text however an editor saved it.
#pragma once

#include <string>
#include <string_view>

#include "libbase/result.hpp"

namespace sc {

// UTF-8 with \n line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a byte-order mark.
Result<std::string> decode_text(std::string_view bytes);

}  // namespace sc
