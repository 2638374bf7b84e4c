// Recognizes the prompts of the usual shells, PowerShell and cmd, and finds the host in them.
#pragma once

#include <optional>
#include <string_view>

namespace sc::topo::readers {

struct Prompt {
  std::string_view host;  // Empty if the prompt names no host.
  std::string_view command;
};

std::optional<Prompt> parse_prompt(std::string_view line);
// Returns "node3" for "ssh -t root@node3 ibstat", and nothing for a command other than ssh.
std::optional<std::string_view> ssh_target(std::string_view command);
// Returns whether a line that begins with this word and a colon is an error message or a warning.
bool is_message_label(std::string_view label);

}  // namespace sc::topo::readers
