// Tests which watcher a client talks to, against servers on loopback that play the roles.
#include "libcomm/channel/watcher_client.hpp"

#include <gmock/gmock.h>

#include "tests/unit/libcomm/channel_fixture.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc::checks {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// Says and answers only what the test tells it to. Without a role, it is a watcher that runs alone.
struct PlayedWatcher {
  PlayedWatcher(EventLoop& loop, const Credentials& credentials) {
    server.emplace(loop, credentials,
                   Server::Handlers{.on_open =
                                        [this](PeerId opened, const Channel& /*channel*/) {
                                          peer = opened;
                                          ++opens;
                                          if (role) tell_role();
                                        },
                                    .on_message =
                                        [this](PeerId /*from*/, std::string_view bytes) {
                                          pb::Request request;
                                          EXPECT_TRUE(parse_message(bytes, request));
                                          asked.push_back(request.id());
                                        },
                                    .on_close = [](PeerId /*peer*/, const Error& /*why*/) {},
                                    .on_refusal = [](const std::string& /*why*/) {}});
    must(server->listen({{"127.0.0.1", 0}}, Transport::kTcp));
    port = server->port();
  }

  void send(pb::Reply::Outcome outcome, pb::Reply reply = {}) {
    reply.set_outcome(outcome);
    server->send(peer, reply);
  }
  void tell_role() {
    pb::Reply reply;
    *reply.mutable_role() = role.value();
    send(pb::Reply::ROLE, reply);
  }
  void lead(std::uint64_t term) {
    role.value().set_leads(true);
    role.value().set_term(term);
    tell_role();
  }
  pb::WatcherView& view_of(int index) { return *role.value().mutable_watchers()->mutable_all(index); }
  void answer(std::uint64_t id, const std::string& message) {
    pb::Reply reply;
    reply.set_id(id);
    reply.set_message(message);
    send(pb::Reply::OK, reply);
  }

  std::optional<Server> server;
  std::optional<pb::Role> role;
  std::uint16_t port = 0;
  PeerId peer{};
  int opens = 0;
  std::vector<std::uint64_t> asked;
};

class WatcherClientTest : public ChannelTest {
 protected:
  static inline const Words kNames{"a", "b", "c"};

  PlayedWatcher& played(const std::string& name) { return name == "a" ? a_ : (name == "b" ? b_ : c_); }

  void write_config(const Words& names) {
    std::string text = "cluster.key_file = 'k'\nnode.name = 'n1'\n";
    for (const auto& name : names)
      text += fmt::format("[[watcher]]\nname = '{}'\naddress = '127.0.0.1:{}'\n", name, played(name).port);
    must(replace_file(folder_.path() / "c.toml", text));
  }

  void make_standbys() {
    for (const auto& name : kNames) {
      pb::Role& role = played(name).role.emplace();
      role.set_name(name);
      for (const auto& other : kNames) role.mutable_watchers()->add_all()->set_name(other);
    }
  }

  void connect(const Words& names = kNames) {
    write_config(names);
    client_.emplace(
        loop_, admin_, must(load_config(folder_.path() / "c.toml")),
        WatcherClient::Handlers{.on_contact = [this] { leaders_.push_back(client_->leader()->name); },
                                .on_trouble = [this](const Error& error) { troubles_.push_back(error); },
                                .on_cluster_shutdown = [this] { heard_.emplace_back("shut down"); }});
    client_->ask({}, [this](const pb::Reply& reply) { heard_.push_back(reply.message()); });
  }

  // Connects to three watchers, of which `a` leads and has the one request.
  void connect_to_leader() {
    make_standbys();
    a_.lead(1);
    connect();
    await([&] { return a_.asked.size() == 1 && b_.opens == 1 && c_.opens == 1; });
  }

  // Waits until the client has read all that this watcher has sent. A damaged reply makes it dial again.
  void await_read(PlayedWatcher& watcher) {
    const int opens = watcher.opens;
    watcher.server->find(watcher.peer)->send(MessageParts{std::make_shared<const std::string>("\xff")});
    await([&] { return watcher.opens > opens; });
  }

  void await_trouble(std::string_view part) {
    await([&] { return !troubles_.empty() && troubles_.back().message.find(part) != std::string::npos; });
  }

  test::ScratchFolder folder_;
  Credentials admin_ = credentials(kAdminIdentity);
  PlayedWatcher a_{loop_, watcher_};
  PlayedWatcher b_{loop_, watcher_};
  PlayedWatcher c_{loop_, watcher_};
  Words leaders_;
  Words heard_;
  std::vector<Error> troubles_;
  std::optional<WatcherClient> client_;
};

TEST_F(WatcherClientTest, AsksAWatcherThatRunsAloneWithoutWaitingForARole) {
  connect({"a"});
  await([&] { return a_.asked.size() == 1; });
  a_.answer(a_.asked[0], "done");
  await([&] { return !heard_.empty(); });
  a_.server.reset();
  await_trouble(fmt::format("cannot reach the watcher at 127.0.0.1:{}", a_.port));
}

TEST_F(WatcherClientTest, MovesToAHigherTermAndIgnoresTheOldLeader) {
  connect_to_leader();
  b_.lead(2);
  await([&] { return b_.asked == a_.asked; });
  a_.answer(a_.asked[0], "from a");
  await_read(a_);
  b_.answer(b_.asked[0], "from b");
  await([&] { return !heard_.empty(); });
  EXPECT_THAT(heard_, ElementsAre("from b"));
  EXPECT_THAT(leaders_, ElementsAre("a", "b"));
  EXPECT_TRUE(c_.asked.empty());
  EXPECT_TRUE(troubles_.empty());
}

TEST_F(WatcherClientTest, DoesNotGoBackToALeaderThatWasReplaced) {
  connect_to_leader();
  b_.lead(2);
  await([&] { return b_.asked.size() == 1; });
  b_.server.reset();
  await_trouble("no watcher leads: a is silent");
  a_.lead(3);
  await([&] { return a_.asked.size() == 2; });
  EXPECT_THAT(leaders_, ElementsAre("a", "b", "a"));
}

TEST_F(WatcherClientTest, ADeadStandbyIsNoTrouble) {
  connect_to_leader();
  c_.server.reset();
  await([&] { return client_->outage().message.find("c is out of reach") != std::string::npos; });
  EXPECT_TRUE(troubles_.empty());
  EXPECT_THAT(leaders_, ElementsAre("a"));
}

TEST_F(WatcherClientTest, SaysWhatEachWatcherDoesWhileNoneLeads) {
  make_standbys();
  c_.view_of(2).set_trouble("its etcd has no quorum");
  a_.server.reset();
  b_.server.reset();
  connect();
  await_trouble("no watcher leads");
  EXPECT_THAT(troubles_.back().message,
              AllOf(HasSubstr(fmt::format("a is out of reach (127.0.0.1:{}: Connection refused)", a_.port)),
                    HasSubstr("c stands by (its etcd has no quorum)"), HasSubstr("`score up --recover`")));
  EXPECT_FALSE(is_mismatch(troubles_.back()));
}

TEST_F(WatcherClientTest, AWrongKeyIsAMismatch) {
  admin_ = credentials(kAdminIdentity, "another key");
  connect();
  await_trouble("cannot talk to any watcher");
  EXPECT_TRUE(is_mismatch(troubles_.back()));
}

TEST_F(WatcherClientTest, DialsALeaderAgainOnceAStandbyHasLostIt) {
  connect_to_leader();
  b_.view_of(0).set_state(pb::WatcherView::LOST);
  b_.tell_role();
  await([&] { return a_.opens == 2 && a_.asked.size() == 2; });
  EXPECT_EQ(a_.asked[0], a_.asked[1]);
}

TEST_F(WatcherClientTest, AStandbysNoticeOfShutdownWaitsForTheLeadersLastReply) {
  connect_to_leader();
  b_.send(pb::Reply::CLUSTER_SHUT_DOWN);
  await_read(b_);
  a_.answer(a_.asked[0], "done");
  await([&] { return !heard_.empty(); });
  a_.server.reset();
  await([&] { return heard_.size() == 2; });
  EXPECT_THAT(heard_, ElementsAre("done", "shut down"));
}

TEST_F(WatcherClientTest, FindsNewWatchersInTheConfigDuringAnOutage) {
  connect({"a"});
  await([&] { return a_.asked.size() == 1; });
  a_.server.reset();
  await_trouble("cannot reach");
  make_standbys();
  c_.lead(2);
  write_config(kNames);
  await([&] { return c_.asked == a_.asked; });
  EXPECT_EQ(client_->watchers().size(), 3);
}

TEST_F(WatcherClientTest, FindsNewStandbysWithoutLeavingTheLeader) {
  make_standbys();
  a_.lead(1);
  connect({"a"});
  write_config(kNames);
  await([&] { return b_.opens == 1 && c_.opens == 1; });
  EXPECT_EQ(a_.opens, 1);
  EXPECT_EQ(a_.asked.size(), 1);
}

TEST_F(WatcherClientTest, FollowsAChangeBackToOneWatcher) {
  connect_to_leader();
  a_.server.reset();
  b_.role.reset();
  await_read(b_);
  write_config({"b"});
  await([&] { return b_.asked == a_.asked; });
  EXPECT_EQ(client_->watchers().size(), 1);
}

}  // namespace
}  // namespace sc::checks
