// Tests that only key holders get in, and that other callers cost the daemons little.
#include <sys/socket.h>

#include <array>

#include "libbase/config/config.hpp"
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class Access : public ClusterTest {};

void make_config_with_another_key(const Path& file) {
  must_run(words("score keygen other.key"));
  std::filesystem::copy_file("cluster.toml", file);
  edit_file(file, "cluster.key", "other.key");
}

// Reads until the peer hangs up. Returns false if it has not done so by the socket's deadline.
bool is_dropped(const Fd& connection) {
  std::array<char, 4096> ignored{};
  ssize_t count = 0;
  while ((count = recv(connection.get(), ignored.data(), ignored.size(), 0)) > 0) {
  }
  return count == 0 || errno == ECONNRESET;
}

TEST_F(Access, AClientWithTheWrongKeyIsToldSoAndGetsNothing) {
  const Cluster cluster({.nodes = 1});
  make_config_with_another_key("other.toml");
  const Outcome status = cluster.score("status -c other.toml");
  EXPECT_THAT(status, exits(1, HasSubstr("key")));
  EXPECT_EQ(status.out, "");
  EXPECT_THAT(cluster.run("-c other.toml -N 1", "true"), exits(125, HasSubstr("key")));
  EXPECT_THAT(cluster.status().jobs, IsEmpty());
}

TEST_F(Access, ANodeWithTheWrongKeyIsToldSoAndStaysAbsent) {
  Cluster cluster({.nodes = 1, .start = false});
  make_config_with_another_key("other.toml");
  const Process& watcher = cluster.start_daemon("scwatch");
  const Process node = cluster.spawn("n1", "scored -c other.toml", {.log = "n1"});
  node.await_err("key");
  watcher.await_err("key");
  EXPECT_EQ(cluster.node("n1").state, "absent");
}

TEST_F(Access, AStrangerWhoSendsNonsenseIsDropped) {
  Cluster cluster({.nodes = 2});
  const Words nonsense{"GET / HTTP/1.0\r\n\r\n", std::string(64, '\xff'), noise(100'000)};
  for (const auto& [host, port] : {std::pair{"head", kWatchPort}, {"n1", kNodePort}}) {
    for (const auto& bytes : nonsense) {
      const Fd connection = cluster.host("n2").connect(cluster.host(host), port);
      ASSERT_TRUE(connection);
      // The daemon may hang up before the last byte.
      (void)write_all(connection.get(), bytes);
      EXPECT_TRUE(is_dropped(connection)) << host << ": " << printable(bytes, 40);
    }
  }
  EXPECT_THAT(cluster.run("-N 2", "uname -n"), prints_lines({"n1", "n2"}));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
}

TEST_F(Access, SilentStrangersLockNobodyOutAndAreDroppedInTime) {
  Cluster cluster({.nodes = 2});
  std::vector<Fd> strangers;
  for (int count = 0; count < 300; ++count) {
    strangers.push_back(cluster.host("n2").connect(cluster.host("head"), kWatchPort));
    strangers.push_back(cluster.host("n2").connect(cluster.host("n1"), kNodePort));
  }
  EXPECT_THAT(cluster.run("-N 2", "uname -n"), prints_lines({"n1", "n2"}));
  for (const Fd& stranger : strangers) ASSERT_TRUE(is_dropped(stranger));
  EXPECT_THAT(cluster.events("node.lost"), IsEmpty());
}

}  // namespace
}  // namespace sc::test
