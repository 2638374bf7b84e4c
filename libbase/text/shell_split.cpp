#include "libbase/text/shell_split.hpp"

#include <popt.h>

#include <cstdlib>

namespace sc {

Result<Words> shell_split(const std::string& line) {
  int count = 0;
  const char** found = nullptr;
  const int error = poptParseArgvString(line.c_str(), &count, &found);
  if (error == POPT_ERROR_NOARG) return Words{};
  if (error != 0) return fail("{}", poptStrerror(error));
  Words words(found, found + count);
  std::free(static_cast<void*>(found));
  return words;
}

}  // namespace sc
