// Finds out by which addresses this host and another can reach each other, by trying.
//
// Names cannot tell: an ssh alias is in no DNS, and Debian gives a host's own name to 127.0.1.1. So `score`
// listens on the watcher's port, and each agent calls all of its addresses. The beacon answers with a token,
// since an address such as docker0's leads to a different host from everywhere.
#pragma once

#include "libbase/os/fd.hpp"
#include "libbase/text/address.hpp"
#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"

namespace sc {

class Beacon {
 public:
  // On every address. Port 0 is any.
  static Result<Beacon> open(std::uint16_t port);

  // What find_route() needs: the port, the token and this host's addresses.
  Words directions() const;
  int fd() const { return listener_.get(); }
  void answer_callers() const;

 private:
  Fd listener_;
  std::string token_;
};

// The two ends of a connection that worked.
struct Route {
  std::string beacon_host;
  std::string own_host;
};

// Of the addresses that work, `preferred` wins.
Result<Route> find_route(const Words& directions, const std::string& preferred);
// Whether something accepts a connection there in time. The address must be numeric.
bool is_listening(const Address& address, Duration limit);

}  // namespace sc
