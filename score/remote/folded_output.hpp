// Shows what many hosts printed, each distinct text once.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

struct HostText {
  std::string host;
  std::string text;
};

// Each text under a heading that lists its hosts, in the order of their first. Empty texts are left out.
std::string fold_output(const std::vector<HostText>& texts);

}  // namespace sc
