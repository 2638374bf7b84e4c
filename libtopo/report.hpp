// The result of checking a fabric. The checks fill it in, and the views print it.
#pragma once

#include "libtopo/fabric.hpp"

namespace sc::topo {

enum class Severity : std::uint8_t { kWarning, kError };

inline std::string_view to_text(Severity severity) {
  return severity == Severity::kError ? "error" : "warning";
}

struct Finding {
  std::string code;
  Severity severity = Severity::kError;
  Words where;          // The names of the places involved, such as both ends of a cable.
  std::string message;  // What is wrong, and the evidence for it.
  std::string fix;
  // These are the places in `where` again, in the form that a map needs to mark them.
  std::vector<LinkEnd> ports;
  std::vector<HostInterface> interfaces;
};

struct Report {
  std::vector<Finding> findings;  // Errors come before warnings.
  Words not_checked;
};

}  // namespace sc::topo
