// Pulls and plugs a cable, once a second, until it is stopped. It leaves the cable plugged in.
#pragma once

#include <atomic>
#include <future>

#include "tests/lab/harness/ring.hpp"

namespace sc::test {

class Flapper {
 public:
  Flapper(const Ring& ring, const std::string& one, const std::string& other);
  ~Flapper() { stopping_ = true; }

  // Waits until the cable has flapped `count` more times.
  void await_flaps(int count) const;
  // Ends the flapping. Throws if a flap failed.
  void stop();

 private:
  std::atomic<bool> stopping_ = false;
  std::atomic<int> flaps_ = 0;
  // This member is last, so that its thread ends before the others are destroyed.
  std::future<void> flapping_;
};

}  // namespace sc::test
