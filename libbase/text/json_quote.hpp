// For the few places that write JSON but are not worth a JSON library.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

// A JSON string of printable(text), which leaves no control character or stray byte to escape.
inline std::string json_quote(std::string_view text) {
  return '"' + replace_all(replace_all(printable(text), "\\", R"(\\)"), "\"", R"(\")") + '"';
}

}  // namespace sc
