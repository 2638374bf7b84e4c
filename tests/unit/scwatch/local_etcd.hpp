// A real etcd of one member on loopback, for one test.
#pragma once

#include "libbase/os/process.hpp"
#include "libbase/os/random.hpp"
#include "scwatch/etcd/etcd_store.hpp"
#include "scwatch/member/etcd_access.hpp"
#include "scwatch/member/etcd_process.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc::test {

class LocalEtcd {
 public:
  // If it is not, this marks the test as skipped, or as failed where CI=true.
  static bool is_installed() {
    if (find_etcd()) return true;
    [] {
      ASSERT_NE(environment_value("CI"), "true") << find_etcd().error().message;
      GTEST_SKIP() << "This test needs etcd; scripts/test fetches it.";
    }();
    return false;
  }

  LocalEtcd() {
    // Another test may take the ports first.
    for (int tries = 0; tries < 5; ++tries) {
      const Address address = find_spare_ports().value();
      access.endpoints = {etcd_client_address(address)};
      const Path data = folder_.path() / std::to_string(tries);
      process_ = EtcdProcess::start({EtcdLaunch::Mode::kFound, "only", data, access, {address}}).value();
      EtcdClient client(access);
      if (process_->await_start(client, 1min)) return;
    }
    throw std::runtime_error("etcd does not start: " + process_->last_words());
  }

  EtcdKeys keys() const { return {access, key}; }
  std::unique_ptr<EtcdStore> open_store(EventLoop& loop) const {
    return std::make_unique<EtcdStore>(loop, access, key, true);
  }

  const ClusterKey key{random_bytes(32)};
  EtcdAccess access = own_etcd_access(Config(), key, 1);

 private:
  ScratchFolder folder_;
  std::unique_ptr<EtcdProcess> process_;
};

}  // namespace sc::test
