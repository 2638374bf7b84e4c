// Lets users in without the cluster key. A daemon that runs as root on the user's host asks the kernel who is
// calling, and hands out a ticket, which is a short-lived identity with its key.
#pragma once

#include "libbase/config/config.hpp"
#include "libcomm/auth/tls.hpp"
#include "libcomm/loop/worker.hpp"

namespace sc {

class TicketOffice {
 public:
  // Starts serving, if the config admits users and this process is root, which alone can run a job as its user.
  // `daemon` is the node's name, or empty for the watcher.
  TicketOffice(EventLoop& loop, const Config& config, const Credentials& credentials, const std::string& daemon,
               std::function<void(const std::string&)> on_trouble);

 private:
  void open();
  void accept_callers();
  void serve(Fd caller);
  std::string ticket_for(const std::string& user) const;

  EventLoop& loop_;
  const Credentials& credentials_;
  Path folder_;
  std::optional<std::string> group_;
  std::function<void(const std::string&)> on_trouble_;
  std::unique_ptr<FdWatch> listener_;
  Timer pause_;
  Worker lookups_;
  std::size_t waiting_ = 0;
  bool warned_ = false;
};

// Asks this host's daemons for a ticket. It blocks for a few seconds at most.
Result<Ticket> fetch_ticket(const Config& config);

}  // namespace sc
