#include "libcomm/auth/view_token.hpp"

#include <boost/algorithm/hex.hpp>
#include <openssl/crypto.h>

#include "libcomm/auth/viewer_identity.hpp"

namespace sc {

std::string format_view_token(const Ticket& ticket) {
  return boost::algorithm::hex_lower(ticket.identity) + "." + boost::algorithm::hex_lower(ticket.key);
}

std::optional<Ticket> parse_view_token(std::string_view token) try {
  const auto parts = split(token, '.');
  if (parts.size() != 2) return {};
  return Ticket{boost::algorithm::unhex(std::string(parts[0])), boost::algorithm::unhex(std::string(parts[1]))};
} catch (const boost::algorithm::hex_decode_error&) {
  return {};
}

bool is_valid_view_token(std::string_view token, const Credentials& credentials, WallTime now) {
  const auto shown = parse_view_token(token);
  if (!shown) return false;
  const auto viewer = viewer_named_by(shown->identity);
  const std::string key = credentials.issue(shown->identity).key;
  return viewer && now < viewer->expiry && key.size() == shown->key.size() &&
         CRYPTO_memcmp(key.data(), shown->key.data(), key.size()) == 0;
}

}  // namespace sc
