// Tests `score stack` under Yama, which the guests' kernel has.
#include "tests/lab/fixture.hpp"

namespace sc::test {
namespace {

class Yama : public RingTest {};

TEST_F(Yama, APlainUserGetsNativeAndPythonStacksFromBehindAWrapper) {
  const std::string programs = SCOREWATCH_SOURCE_DIR "/build/pytorch/bin";
  if (!require(std::filesystem::exists(programs + "/py-spy"), "py-spy; run scripts/pytorch")) return;
  write_file("stuck.py", R"(import os, time
def read_next_batch():
    print(os.getpid(), os.environ["SCORE_CONFIG"], flush=True)
    time.sleep(1000)
read_next_batch()
)");
  // The checkout may be in a folder that the plain user cannot enter.
  spark1.must_run(fmt::format(
      "echo 1 > /proc/sys/kernel/yama/ptrace_scope; cd /run/local; mkdir spy; cp /run/share/stuck.py .; "
      "mount --bind {}/.. spy; install -d -o nobody home; chmod a+rx . stuck.py",
      programs));
  const std::string as_user =
      "cd /run/local/home; exec setpriv --reuid nobody --regid nogroup --clear-groups env HOME=$PWD "
      "TMPDIR=$PWD "
      "PATH=$PATH:/run/local/spy/bin ";
  const GuestProcess job = spark1.start(
      as_user + "env -u SCORE_CONFIG score run --local 1 -- sh -c '/usr/bin/python3 ../stuck.py; true'");
  job.await_out("\n");
  const Words printed = words(trim(job.out()));

  EXPECT_THAT(spark1.run(as_user + "py-spy dump --nonblocking --pid " + printed.at(0)),
              exits(Not(0), HasSubstr("Permission")));
  // Under emulation, the first looks may use up their time on loading the programs.
  std::string stacks;
  await(
      "both kinds of frames",
      [&] {
        stacks = spark1.must_run(as_user + "score stack 1 -c " + printed.at(1));
        return contains(stacks, "read_next_batch");
      },
      kGuestDeadline);
  EXPECT_THAT(stacks, ContainsRegex("nanosleep +libc.so.6\n.*read_next_batch +stuck.py:4\n"));
  spark1.must_run("umount -l /run/local/spy");
}

}  // namespace
}  // namespace sc::test
