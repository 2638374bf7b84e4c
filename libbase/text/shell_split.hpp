// Splits a command line into words.
#pragma once

#include <string>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

// Splits at white space, and obeys quotes and backslashes. It expands nothing and runs nothing.
Result<Words> shell_split(const std::string& line);

}  // namespace sc
