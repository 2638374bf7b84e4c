// Tests StreamServer on a real socket and a real disk, with the order of its events forced.
#include "scored/output/stream_server.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "libcomm/auth/viewer_identity.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "tests/unit/libcomm/channel_fixture.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc::checks {
namespace {

class StreamServerTest : public ChannelTest {
 protected:
  StreamServerTest() {
    must(streams_.listen({{"127.0.0.1", 0}}, Transport::kTcp));
    streams_.start_serving();
  }

  Path make_output_folder(AttemptId attempt) const {
    Path folder = AttemptFiles(scratch_.path(), attempt).output_folder();
    std::filesystem::create_directories(folder);
    return folder;
  }

  // Follows an attempt, and returns once the server has the request.
  std::unique_ptr<Dialer> follow(AttemptId attempt, std::vector<pb::StreamReply>& replies, bool waits = true) {
    const auto keep = [&replies](std::string_view bytes) { parse_message(bytes, replies.emplace_back()); };
    auto reader = std::make_unique<Dialer>(
        loop_, admin_, targets_for({{"127.0.0.1", streams_.port()}}, Transport::kTcp), node_.identity(),
        policy_, Channel::Handlers{[] {}, keep, [](const Error& /*why*/) {}});
    await([&] { return reader->is_open(); });
    pb::StreamRequest request;
    request.mutable_read_output()->set_attempt_id(raw(attempt));
    request.mutable_read_output()->set_wait(waits);
    reader->send(request);
    // Requests are handled in order, and this one reaches a handler of ours.
    request.mutable_inspect();
    reader->send(request);
    await([&, before = inspections_] { return inspections_ > before; });
    return reader;
  }

  test::ScratchFolder scratch_;
  Credentials admin_ = credentials(kAdminIdentity);
  int inspections_ = 0;
  StreamServer streams_{loop_,
                        node_,
                        scratch_.path(),
                        scratch_.path() / "copies",
                        {.to_keeper = [](AttemptId, const pb::ToKeeper&) {},
                         .on_inspect = [this](PeerId, const auto&) { ++inspections_; },
                         .on_inspector_gone = [](PeerId) {}}};
};

TEST_F(StreamServerTest, AnAttemptThatBeginsDuringAReadOfTheDiskIsNotTakenForComplete) {
  // Opening a FIFO holds up the thread that reads the disk.
  const Path obstacle = make_output_folder(AttemptId{1}) / "0";
  ASSERT_EQ(mkfifo(obstacle.c_str(), 0600), 0);
  std::vector<pb::StreamReply> others;
  std::vector<pb::StreamReply> replies;
  const auto first = follow(AttemptId{1}, others);
  const auto early = follow(AttemptId{2}, replies);
  const auto last = follow(AttemptId{3}, others);

  streams_.on_state(AttemptId{2}, {.is_active = true});
  const Path folder = make_output_folder(AttemptId{2});
  const Fd writer = must(open_file(obstacle, O_RDWR));
  await([&] { return others.size() == 2; });

  must(replace_file(folder / "0", "news"));
  streams_.on_state(AttemptId{2}, {.is_active = true, .output_written = 4});
  await([&] { return !replies.empty(); });
  EXPECT_EQ(replies.front().output().data(), "news");
}

TEST_F(StreamServerTest, AReaderWhoDoesNotFollowGetsTheLastLinesOfAnAttemptThatHasJustEnded) {
  const Path folder = make_output_folder(AttemptId{1});
  streams_.on_state(AttemptId{1}, {.is_active = true, .is_draining = true});
  std::vector<pb::StreamReply> replies;
  std::vector<pb::StreamReply> others;
  const auto reader = follow(AttemptId{1}, replies, false);
  // The disk is read in order, so this answer shows that the first read has found nothing.
  const auto later = follow(AttemptId{2}, others);
  await([&] { return !others.empty(); });

  must(replace_file(folder / "0", "last"));
  streams_.on_state(AttemptId{1}, {});
  await([&] { return !replies.empty(); });
  EXPECT_EQ(replies.front().output().data(), "last");
}

TEST_F(StreamServerTest, ADashboardsLinkCannotReachARunningJob) {
  streams_.on_state(AttemptId{1}, {.is_active = true, .owner = "alice"});
  const Credentials viewer = credentials(ViewerIdentity{"alice", wall_now() + 1h}.text());
  std::vector<pb::StreamRequest> requests(5);
  requests[0].mutable_shell()->mutable_start()->set_attempt_id(1);
  requests[1].mutable_input()->set_attempt_id(1);
  requests[2].mutable_read_stacks()->set_attempt_id(1);
  requests[3].mutable_read_output()->set_as_owner(true);
  requests[4].mutable_store();
  for (const pb::StreamRequest& request : requests) {
    bool is_closed = false;
    Dialer caller(loop_, viewer, targets_for({{"127.0.0.1", streams_.port()}}, Transport::kTcp),
                  node_.identity(), policy_,
                  {[] {}, [](std::string_view) { ADD_FAILURE() << "it was served"; },
                   [&](const Error&) { is_closed = true; }});
    await([&] { return caller.is_open(); });
    caller.send(request);
    await([&] { return is_closed; });
  }
}

}  // namespace
}  // namespace sc::checks
