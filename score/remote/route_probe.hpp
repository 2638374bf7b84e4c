// Finds out by which addresses this host and another can reach each other, by trying them.
//
// Names cannot tell: an ssh alias is in no DNS, and Debian gives a host's own name to 127.0.1.1. So `score`
// listens on the watcher's port, and each agent connects to all of its addresses. The listener answers with a
// random token, because an address such as docker0's exists on every host.
#pragma once

#include "libbase/os/fd.hpp"
#include "libbase/text/address.hpp"
#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"

namespace sc {

class RouteListener {
 public:
  // Listens on every address of this host. Port 0 means any free port.
  static Result<RouteListener> open(std::uint16_t port);

  // Returns what find_route() needs: the port, the token and this host's addresses.
  Words directions() const;
  int fd() const { return socket_.get(); }
  void answer_callers() const;

 private:
  Fd socket_;
  std::string token_;
};

// The two ends of a connection that worked.
struct Route {
  std::string listener_host;
  std::string own_host;
};

// Tries all of a listener's addresses. It chooses `preferred` if that works, and otherwise the first that does.
Result<Route> find_route(const Words& directions, const std::string& preferred);
// Returns whether something accepts a connection there in time. The address must be numeric.
bool is_listening(const Address& address, Duration limit);

}  // namespace sc
