// One etcd member, as a child that dies with the thread that started it. Every call may block.
#pragma once

#include "libbase/os/files.hpp"
#include "scwatch/etcd/etcd_client.hpp"

namespace sc {

// Returns scetcd if it is beside this program, or else the etcd on PATH.
Result<Path> find_etcd();

struct EtcdLaunch {
  enum class Mode : std::uint8_t {
    kFound,    // Begin a new etcd with this one member.
    kJoin,     // Go on from the folder, or if that is empty, join `members`.
    kSalvage,  // Go on from the folder, as if the other members had been removed.
  };

  Mode mode = Mode::kJoin;
  std::string name;
  Path folder;
  EtcdAccess access;               // Only its certificates are used.
  std::vector<Address> addresses;  // Those of the watcher, whose next two ports the member takes.
  Words members;                   // Each is NAME=URL. Empty means this member alone.
  Duration election_timeout = 100ms;
};

// Returns the URLs at which the other members reach the member of a watcher with these addresses.
Words peer_urls_of(const std::vector<Address>& addresses);

// Returns a loopback address whose next two ports are free.
Result<Address> find_spare_ports();

class EtcdProcess {
 public:
  static Result<std::unique_ptr<EtcdProcess>> start(const EtcdLaunch& launch);
  // Kills the member, which etcd is made to survive, and waits a while for it to end.
  ~EtcdProcess();

  bool has_ended() const;
  // Returns what the member last complained of, for when it has ended.
  std::string last_words() const;
  // Keeps what the member has printed from growing without a bound. Call it now and then.
  void trim_output() const;
  // Waits until the member serves requests. `client` must lead to this member alone.
  Result<> await_start(EtcdClient& client, Duration limit) const;

 private:
  EtcdProcess(Fd process, Fd output) : process_(std::move(process)), output_(std::move(output)) {}

  Fd process_;  // A pidfd, which stays right after the daemon's loop has reaped the child.
  Fd output_;   // A file in memory, so that a full disk cannot hide why the member ended.
};

}  // namespace sc
