// Tests an attempt's files in the state folder, and the deletion of old output.
#include "scored/attempt/attempt_files.hpp"

#include <sys/wait.h>

#include <gmock/gmock.h>

#include "libbase/os/process.hpp"
#include "scored/attempt/old_output.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc::test {
namespace {

constexpr AttemptId kAttempt{0xabc};

TEST(AttemptFiles, ASuccessorFindsAKeeperWhoseParentDiedRightAfterTheFork) {
  const ScratchFolder scratch;
  // The path is longer than that of a Unix socket may be.
  const Path state = scratch.path() / std::string(120, 'd');
  ASSERT_TRUE(make_private_folder(state));
  const AttemptFiles files(state, kAttempt);
  Pipe lifeline = make_pipe().value();
  pid_t keeper = 0;
  {
    const auto claim = files.claim("").value();
    keeper = spawn({"cat"}, {lifeline.read_end.get(), -1, -1, claim.lock.get(), claim.listener.get()}).value();
  }
  EXPECT_THAT(AttemptFiles::find_all(state), testing::ElementsAre(kAttempt));
  EXPECT_TRUE(files.is_locked());
  EXPECT_TRUE(files.connect());

  lifeline.write_end.reset();
  ASSERT_EQ(waitpid(keeper, nullptr, 0), keeper);
  EXPECT_FALSE(files.is_locked());
  EXPECT_FALSE(files.connect());
  EXPECT_FALSE(files.read_exit());
}

TEST(AttemptFiles, AnAttemptIsNeverClaimedTwice) {
  const ScratchFolder state;
  const AttemptFiles files(state.path(), kAttempt);
  EXPECT_TRUE(files.claim(""));
  EXPECT_FALSE(files.claim(""));
  files.forget();
  EXPECT_FALSE(files.claim(""));
}

TEST(AttemptFiles, PruningSparesTheOutputOfAnAttemptThatIsStillHeld) {
  const ScratchFolder state;
  const AttemptFiles held(state.path(), kAttempt);
  const AttemptFiles ended(state.path(), AttemptId{1});
  for (const AttemptFiles* files : {&held, &ended}) {
    ASSERT_TRUE(files->claim(""));
    ASSERT_TRUE(replace_file(files->output_folder() / "0", std::string(32, 'x')));
  }
  ended.forget();
  evict_old_output(state.path(), 2);
  EXPECT_EQ(list_folder(state.path() / "output").size(), 2);
  evict_old_output(state.path(), 1);
  EXPECT_THAT(list_folder(state.path() / "output"), testing::ElementsAre(to_string(kAttempt)));
}

}  // namespace
}  // namespace sc::test
