// Holds what `score run` knows about Docker's command line.
#pragma once

#include <optional>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

// Returns one --container-arg as one word, or as two if it is an option and its value, as in "-v /a:/b".
Result<Words> parse_container_argument(std::string_view argument);
// Returns a warning if the command starts a container by itself, which no stop or lease would reach.
std::optional<std::string> container_warning(const Words& command);

}  // namespace sc
