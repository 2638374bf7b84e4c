// Tests --send, on hosts that share no folder.
#include "tests/cluster/folders/folders_fixture.hpp"

namespace sc::test {
namespace {

using Send = FoldersTest;

constexpr const char* kMakeOddTree = R"sh(mkdir -p odd/empty odd/locked 'odd/a b'; cd odd
echo run > tool; chmod 750 tool; echo x > locked/file; chmod 400 locked/file; chmod 500 locked
ln -s tool near; ln -s /etc far; ln -s nowhere dangling; : > nothing
echo 1 > "$(printf 'new\nline')"; echo 2 > "$(printf '\377\376')"; echo 3 > ./-rf; echo 4 > 'a b/ü*'
truncate -s 5G sparse; echo middle | dd of=sparse bs=1M seek=4097 conv=notrunc status=none
head -c 3000000 /dev/urandom > large; touch -d '1969-07-20 20:17' tool)sh";
constexpr const char* kDescribeTree =
    R"sh((cd odd; find . -mindepth 1 -printf '%p %M %l\n' -type f -printf '%p %s %T@\n' | sort
find . -type f -size -9M -print0 | sort -z | xargs -0 cksum
dd if=sparse bs=1M skip=4097 count=1 status=none | cksum; [ $(du -k sparse | cut -f1) -lt 99 ] && echo is sparse))sh";

TEST_F(Send, ModesLinksEmptyFoldersSparseFilesAndOddNamesSurviveBothWays) {
  start({.nodes = 2});
  shell("head", kMakeOddTree);
  const std::string original = shell("head", kDescribeTree);
  ASSERT_THAT(original, HasSubstr("is sparse"));
  EXPECT_THAT(run_job("-w n2 --send --keep out", fmt::format("{}; cp -a odd out", kDescribeTree)),
              prints(original));
  EXPECT_EQ(shell("head", fmt::format("cd out; {}", kDescribeTree)), original);
}

TEST_F(Send, LeavesOutWhatTheIgnoreFilesNameHoweverTheyWereSaved) {
  start({.nodes = 1});
  shell(
      "head",
      "mkdir -p .git data src/cache out.score-aside; touch .git/HEAD data/big src/a.py src/a.pyc src/keep.pyc "
      "src/cache/x notes.md out.score-aside/old");
  write_file(project_on("head") / ".gitignore", "\xEF\xBB\xBF*.pyc\r\n!keep.pyc\r\n/data/\r\n");
  write_file(project_on("head") / "src/.gitignore", "cache\n");
  using namespace std::string_view_literals;
  write_file(project_on("head") / ".scoreignore", "\xFF\xFE*\0.\0m\0d\0\r\0\n\0"sv);
  EXPECT_THAT(run_job("--send", "find . -mindepth 1"),
              prints_lines({"./.gitignore", "./.scoreignore", "./src", "./src/.gitignore", "./src/a.py",
                            "./src/keep.pyc"}));
}

TEST_F(Send, TheRulesOfARepositoryAroundTheFolderCountUnlessTheyNameTheFolder) {
  start({.nodes = 1});
  shell("head",
        "mkdir -p .git/objects .git/refs a scratch; echo 'ref: refs/heads/main' > .git/HEAD; "
        "printf '*.bin\\nscratch\\n' > .gitignore; touch a/x.bin a/y scratch/x.bin");
  EXPECT_EQ(shell("head", "cd a; score run --send -- ls"), "y\n");
  EXPECT_EQ(shell("head", "cd scratch; score run --send -- ls"), "x.bin\n");
}

TEST_F(Send, EachAttemptGetsTheFolderAsItWasSubmittedEvenIfItsHostHasGone) {
  start({.watchers = 3});
  shell("n1", "echo first > code");
  const Outcome submitted =
      in_project(
          cluster(), "n1",
          words("score run --detach -N 1 --restart always --send") +
              shell_job("echo $SCORE_NODE $(cat code) $(ls) >> $TEST/seen; echo spoilt > code; touch junk; "
                        "until rm $TEST/fail; do sleep 0.05; done; exit 1"))
          .wait();
  ASSERT_THAT(submitted, prints("1\n"));
  shell("n1", "echo second > code");
  await_text("seen", "n1 first code\n");
  touch("fail");
  await("the second attempt", [] { return lines(contents("seen")).size() == 2; });
  cluster().host("n1").power_off();
  cluster().await_status("the job to move", [](const Status& status) {
    return status.job(1).state == "running" && status.job(1).nodes != Words{"n1"};
  });
  await("an attempt elsewhere",
        [] { return contains(contents("seen"), "n2") || contains(contents("seen"), "n3"); });
  EXPECT_THAT(lines(contents("seen")), Each(ContainsRegex("^n. first code$")));
}

TEST_F(Send, SaysWhereFilesAreThatWillNotComeBack) {
  start();
  shell("head", "echo old > code");
  const Outcome quiet =
      run_job("-w n1 --send --keep out", "cat code > out/a; mkdir __pycache__; touch __pycache__/b");
  EXPECT_THAT(quiet, exits(0));
  EXPECT_EQ(quiet.err, "");

  const Outcome told = run_job("-w n1 --send", "echo result > a; echo more >> code");
  EXPECT_THAT(told, exits(0));
  EXPECT_THAT(told.err, ContainsRegex("on n1, the job wrote /.*/work/a and 1 other file\\. .*--keep"));
  EXPECT_EQ(shell("n1", "cat $TEST/copies/*/*/*/work/a"), "result\n");
}

TEST_F(Send, SendingAgainMovesOnlyWhatChanged) {
  start();
  shell("head", "head -c 8M /dev/urandom > model; mkdir src; cd src; head -c 8M /dev/urandom | split -b 4k");
  ASSERT_THAT(run_job("-N 3 --send", "true"), exits(0));
  const std::uint64_t first = bytes_into("n1");
  const std::uint64_t first_elsewhere = bytes_into("n3");
  ASSERT_GT(std::min(first, first_elsewhere), 16 * kMiB);
  shell("head", "echo new > src/xab; echo added > src/xab2");
  EXPECT_THAT(run_job("-N 3 --send", "cat src/xab src/xab2"),
              prints_lines({"new", "new", "new", "added", "added", "added"}));
  EXPECT_LT(bytes_into("n1") - first, 2 * kMiB);
  EXPECT_LT(bytes_into("n3") - first_elsewhere, 2 * kMiB);
}

TEST_F(Send, ALargeFolderIsRefusedWithItsLargestEntries) {
  start({.nodes = 1});
  shell("head",
        "mkdir data; head -c 3M /dev/zero > data/a; head -c 2M /dev/zero > data/b; head -c 1M /dev/zero > c");
  EXPECT_THAT(
      run_job("--send --send-limit 4M", "true"),
      exits(125, AllOf(ContainsRegex("largest entries: data/ .5.* MiB., c .1"), HasSubstr(".scoreignore"))));
  EXPECT_THAT(cluster().status().jobs, IsEmpty());
  shell("head", "echo data > .scoreignore");
  EXPECT_THAT(run_job("--send --send-limit 4M", "ls"), prints("c\n"));
}

TEST_F(Send, AMissingFolderOrCommandNamesTheNodeAndSuggestsIt) {
  start({.nodes = 2});
  shell("head", "mkdir sub; echo 'echo ran' > tool; chmod +x tool");
  const auto suggests = AllOf(HasSubstr("on n2"), HasSubstr("--send"));
  const auto type = [&](const std::string& line) {
    return in_project(cluster(), "head", {"sh", "-c", line}).wait();
  };
  EXPECT_THAT(type("cd sub; score run -w n2 true"), exits(125, suggests));
  EXPECT_THAT(type("score run -w n2 ./tool"), exits(127, suggests));
  EXPECT_THAT(type("score run -w n2 sh tool"), exits(Not(0), suggests));
  EXPECT_THAT(type("score run -w n2 --send ./tool"), prints("ran\n"));
}

TEST_F(Send, ADamagedCopyIsTakenFromTheOtherHolder) {
  start();
  shell("head", "echo code > code");
  ASSERT_THAT(cluster().score("drain n3 --reason test"), exits(0));
  const int job = submit("-N 3 --send", "cat code >> $TEST/seen");
  must_run({"sh", "-c", "for object in disks/n1/copies/*/*/*/parts/sent/*; do echo prot > $object; done"});
  ASSERT_THAT(cluster().score("undrain n3"), exits(0));
  cluster().await_job(job, "done");
  EXPECT_EQ(contents("seen"), "code\ncode\ncode\n");
}

}  // namespace
}  // namespace sc::test
