// What `score run` knows about Docker's command line.
#pragma once

#include <optional>

#include "libbase/text/text.hpp"

namespace sc {

// Each --container-arg is one word, but "-v /a:/b" is an option and its value.
Words split_container_arguments(const Words& typed);
// For a command that starts a container by itself, which no stop or lease would reach.
std::optional<std::string> container_warning(const Words& command);

}  // namespace sc
