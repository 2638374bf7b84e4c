// Frames the requests and answers between HostAgents and the agent on a host. A message is a list of texts,
// which may hold any bytes. It travels as a line with their sizes, the texts, and a line end.
#pragma once

#include "libbase/text/text.hpp"

namespace sc {

// An answer begins with one of these. After kAnswerFailed comes the error's message.
inline constexpr std::string_view kAnswerOk = "ok";
inline constexpr std::string_view kAnswerFailed = "failed";

std::string encode_message(const Words& message);
// Removes the first message from `received`, and returns it. Returns nothing until it is complete.
std::optional<Words> take_message(std::string& received);

}  // namespace sc
