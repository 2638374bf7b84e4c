// The standby interpreters of one attempt on one node. Their keeper starts them before the attempt exists, so
// that they are its children, in its cgroup, and on the streams that their ranks will have.
#pragma once

#include <map>

#include "scored/keeper/contain/rank_container.hpp"
#include "scored/keeper/launch/rank_channels.hpp"
#include "scored/keeper/progress/memory_watch.hpp"
#include "scored/keeper/warm/warm_link.hpp"

namespace sc {

class Standbys {
 public:
  using Containers = std::map<std::uint32_t, RankContainer>;

  // A standby that has been given its attempt.
  struct Promoted {
    pid_t pid = 0;  // It is 0 in a container.
    Containers::node_type container;
    WarmLink link;
  };

  // What the attempt turned out to give one rank.
  struct RankFacts {
    Words environment;
    cpu_set_t cpus{};
    std::string image;
    bool records_if_cold = false;
    bool gets_input = false;
  };

  explicit Standbys(std::string rank_oom_score) : rank_oom_score_(std::move(rank_oom_score)) {}
  Standbys(const Standbys&) = delete;
  Standbys& operator=(const Standbys&) = delete;
  ~Standbys() { drop_all(); }

  // Before the attempt. The first order may block, while it looks the user up.
  void on_order(pb::KeeperStart order, TimePoint now);
  void step(TimePoint now);
  void watch(PollSet& ready);
  TimePoint next_deadline() const;
  // Returns lines for the node's log.
  Words take_news() { return std::exchange(news_, {}); }
  const std::string& cgroup() const { return order_.cgroup(); }

  void on_child_exit(pid_t pid, int wait_status);
  void drop_all();
  bool holds_containers() const { return !containers_.empty(); }
  // A standby that was dropped may still be dying, and Docker may still list its container.
  bool has_started_any() const { return has_started_any_; }

  // Once the attempt is there. This drops the standbys that it has no use for.
  void on_attempt(const pb::Launch& attempt);
  std::optional<RankChannels> take_channels(std::uint32_t local_rank);
  // The error says why the rank must start cold.
  Result<Promoted> promote(std::uint32_t local_rank, const RankFacts& facts);

 private:
  struct Standby {
    pid_t pid = 0;
    std::optional<RankChannels> channels;
    WarmLink link;
    Words environment;
    std::size_t unfinished_lists = 1;
  };

  const pb::Launch& launch() const { return order_.launch(); }
  Result<> prepare();
  bool have_imported_all() const;
  Result<> start(std::uint32_t local_rank);
  void on_packet(std::uint32_t local_rank, const WarmPacket& packet);
  void drop(std::uint32_t local_rank);
  void give_up(const std::string& why);

  std::string rank_oom_score_;
  pb::KeeperStart order_;
  std::optional<RankLauncher> launcher_;
  std::optional<MemoryWatch> memory_;
  std::map<std::uint32_t, Standby> standbys_;  // These two are by local rank.
  Containers containers_;
  TimePoint starts_at_ = kNever;
  // It is set by a handler, which must not destroy its own standby. The next step drops them all.
  std::string trouble_;
  std::string why_none_ = "the attempt before it ended before its standby was ready";
  Words news_;
  bool has_started_any_ = false;
};

}  // namespace sc
