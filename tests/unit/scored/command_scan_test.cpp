// Tests the scan of a command on scripts and odd files. The cluster tests cover real MPI programs.
#include "scored/keeper/scan/command_scan.hpp"

#include <sys/stat.h>

#include <gmock/gmock.h>

#include "tests/unit/scratch_folder.hpp"

namespace sc {
namespace {

TEST(CommandScan, EndsDespitePipesDevicesAndScriptsThatNameThemselves) {
  const test::ScratchFolder folder;
  ASSERT_EQ(mkfifo((folder.path() / "pipe.sh").c_str(), 0600), 0);
  ASSERT_TRUE(replace_file(folder.path() / "loop.sh", "./loop.sh\n"));
  const Words argv{"sh", "pipe.sh", "loop.sh", "/dev/zero", "/", "", std::string(9000, 'a')};
  EXPECT_EQ(inspect_command(argv, folder.path(), {}).mpi, MpiKind::kUnknown);
}

TEST(CommandScan, FindsAProgramBehindOperatorsAndQuotesButNotInAComment) {
  const test::ScratchFolder folder;
  ASSERT_TRUE(replace_file(folder.path() / "train.py", "import jax\n"));
  const auto finds_it = [&](const std::string& script) {
    EXPECT_TRUE(replace_file(folder.path() / "job.sh", script));
    return inspect_command({"sh", "job.sh"}, folder.path(), {}).uses_jax;
  };
  for (const char* script : {"cd .&&./train.py;true", "MAIN=train.py\r\n", "sh -c 'nice \"train.py\" >log'",
                             "./train.py \\\n  --fast", "./train.py  # it's quick"}) {
    EXPECT_TRUE(finds_it(script)) << script;
  }
  EXPECT_FALSE(finds_it("  # ./train.py\n"));
}

}  // namespace
}  // namespace sc
