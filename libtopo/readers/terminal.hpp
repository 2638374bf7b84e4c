// Removes what a terminal and a shell add to the output of commands, and splits a session into its commands.
#pragma once

#include "libtopo/readers/format.hpp"

namespace sc::topo::readers {

// Removes colours and other escapes, expands tabs, and turns typographic spaces, dashes and apostrophes into
// those of ASCII. Every line keeps its number.
std::string plain_text(std::string_view text);

// What one command printed on one host, or the text between two fences or headings.
struct Passage {
  std::string_view host;    // Empty if nothing names the host.
  std::vector<Line> lines;  // They keep their indentation, and none is blank.
};

// Splits the text at prompts, host labels and headings. The passages point into `text`.
std::vector<Passage> split_passages(std::string_view text);

// Recognizes a complaint of a tool or a shell, such as "ibwarn: ..." or "bash: ibstat: command not found".
bool is_message(std::string_view line);

}  // namespace sc::topo::readers
