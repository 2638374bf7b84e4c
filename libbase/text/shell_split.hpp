// Splits a command line into words.
#pragma once

#include <string>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

// Splits at white space, and obeys quotes and backslashes. It expands nothing and runs nothing.
//
// It differs from a shell in three ways. A quote that is never closed runs to the end of the line, an empty
// word ('') is dropped, and a backslash escapes a single quote even between single quotes.
Result<Words> shell_split(const std::string& line);

}  // namespace sc
