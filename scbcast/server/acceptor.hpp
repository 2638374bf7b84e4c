// Opens one of scbcast's ports, and accepts its clients.
#pragma once

#include <functional>

#include "libbase/os/fd.hpp"
#include "libbase/text/address.hpp"
#include "scbcast/server/libevent.hpp"

namespace sc {

// Returns a non-blocking listener. scbcast's ports need no key, so unlike the cluster's own they are bound only
// to the given address. It blocks while it looks a name up. An error tells the user to change `setting`.
Result<Fd> listen_exactly(const Address& address, std::string_view setting);

class Acceptor {
 public:
  using Handler = std::function<void(Result<Fd>)>;

  Acceptor(event_base& base, Fd socket, Handler on_client);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor() = default;

  // Starts accepting. Returns false if the kernel or libevent is out of memory.
  bool start();

 private:
  void accept_some();

  Fd socket_;
  Handler on_client_;
  Owned<event> pending_;
  Owned<event> pause_;
};

}  // namespace sc
