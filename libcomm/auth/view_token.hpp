// A viewer's ticket as the text that goes into a dashboard's link: its identity and its key in hexadecimal,
// with a dot between them.
#pragma once

#include "libbase/time/time.hpp"
#include "libcomm/auth/tls.hpp"

namespace sc {

inline constexpr auto kViewTokenLife = std::chrono::days(7);

std::string format_view_token(const Ticket& ticket);
std::optional<Ticket> parse_view_token(std::string_view token);
// Returns whether the token is a viewer's, was issued under the key of `credentials`, and has not run out.
bool is_valid_view_token(std::string_view token, const Credentials& credentials, WallTime now);

}  // namespace sc
