// The socket at which scored brings a keeper the owner's requests for a shell or for the ranks' stacks. Each
// has a connection of its own, which carries descriptors, and tells the keeper when the visitor has left.
#pragma once

#include <list>

#include "libbase/os/fd.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/keeper/loop/poll_set.hpp"

namespace sc {

struct Visitor {
  pb::Visit visit;
  Fd connection;
  std::vector<Fd> files;
};

class Door {
 public:
  Door();

  // Returns an empty name if the socket could not be made.
  const std::string& name() const { return name_; }
  void watch(PollSet& ready, const std::function<void(Visitor)>& on_visit);

 private:
  void accept_caller();

  std::string name_;
  Fd listener_;
  TimePoint closed_until_;
  std::list<Fd> callers_;  // Their requests have yet to come.
};

}  // namespace sc
