// Posts a request to an etcd, and takes the first good answer from any of its members. Every call blocks.
//
// A request that a member has passed to a leader that just died is never answered, and never fails. So the
// request is sent again, to the same member and to others, while the earlier copies are still open. It must
// therefore be harmless to carry it out twice.
#pragma once

#include <memory>

#include "libbase/text/address.hpp"
#include "libbase/time/time.hpp"

namespace sc {

struct EtcdAccess {
  std::vector<Address> endpoints;  // The first is tried first.
  bool uses_tls = true;
  // Our own etcd has an authority to itself, so any certificate from that will do, under any name.
  bool checks_host_names = true;
  // These three are in PEM. Without an authority, the system's are used.
  std::string authority;
  std::string certificate;
  std::string private_key;
};

class HttpRace {
 public:
  explicit HttpRace(EtcdAccess access);
  ~HttpRace();

  // Returns the body of the answer. Another copy is sent each time that `patience` passes without one.
  Result<std::string> post(std::string_view path, std::string_view body, Duration patience, Duration limit);

 private:
  class Racer;
  std::unique_ptr<Racer> racer_;
};

}  // namespace sc
