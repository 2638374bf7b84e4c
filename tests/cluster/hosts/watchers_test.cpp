// Tests `score init` and `score up` as an owner types them, on boxes that share no disk: how they choose the
// watchers, move the store, recover it, and start at boot.
#include <cstdlib>

#include "libbase/os/process.hpp"
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

// The remote shell, which asks the login server for a shell on its streams. A box that is off gives none. If
// the file kill-at holds a pattern, `score` is killed when it sends a line that matches.
constexpr const char* kBoxShell = R"sh([ ! -e "$WORK/off-$1" ] || { echo "No route to host" >&2; exit 255; }
login='(echo $$ "$1" >"$WORK/logins"); exec sleep 600'
[ -e "$WORK/kill-at" ] || exec sh -c "$login" - "$1"
exec bash -c 'tee >(grep -aqf "$WORK/kill-at" && kill -9 "$0") | sh -c "$1" - "$2"' "$PPID" "$login" "$1")sh";

// It stands in for sshd, because a plain user cannot enter a box's namespaces.
constexpr const char* kLoginServer = R"sh(while read -r client box; do
  { "on-$box" "$@" <"/proc/$client/fd/0" >"/proc/$client/fd/1" 2>"/proc/$client/fd/2"; kill "$client"; } &
done <>logins)sh";

// The boxes have no cron, so this keeps a crontab in each home, and the test plays cron's part at boot.
constexpr const char* kCrontab = R"sh([ "$1" = -l ] || exec cat >"$HOME/crontab"
cat "$HOME/crontab" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; })sh";

constexpr const char* kConfigFile = ".config/scorewatch/cluster.toml";
constexpr const char* kAllUp = "3 of 3 nodes up: a,b,c\n";

class Boxes : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (!require(std::filesystem::exists(sandbox().scratch / "bin/scetcd"), "etcd (scripts/etcd)")) return;
    setenv("WORK", std::filesystem::current_path().c_str(), 1);
    setenv("SCORE_REMOTE_SHELL", "to-box", 1);
    install_script("to-box", kBoxShell);
    must_run(words("mkfifo -m 666 logins"));
    make_network(names_);
    for (int number = 0; const auto& name : names_) {
      Host& box = boxes_.try_emplace(name, name, number++).first->second;
      for (const Path& folder : {Path(environment_value("HOME")), Path("/var/lib")}) box.add_own_folder(folder);
      std::filesystem::permissions(home(name), std::filesystem::perms::all);
    }
  }

  void TearDown() override {
    if (HasFailure()) fmt::print("{}", run({"sh", "-c", "find disks -name '*.log' | xargs tail -n 25"}).out);
    ClusterTest::TearDown();
  }

  Host& box(const std::string& name) { return boxes_.at(name); }
  static Path home(const std::string& name) {
    return Path("disks") / name / Path(environment_value("HOME")).relative_path();
  }
  // The user and the environment must be settled before the first command.
  void be_a_plain_user() { is_plain_user_ = true; }

  Process start(const std::string& name, const std::string& line) {
    const Words shell =
        is_plain_user_ ? as_nobody(words("env -u SCORE_CONFIG sh")) : words("env -u SCORE_CONFIG sh");
    if (!login_server_) login_server_.emplace(Words{"sh", "-c", kLoginServer, "-"} + shell);
    return Process(box(name).command(shell + Words{"-ec", "cd; " + line}));
  }
  Outcome type(const std::string& name, const std::string& line) {
    return start(name, line).wait(2 * kDeadline);
  }

  void switch_off(const std::string& name) {
    touch("off-" + name);
    box(name).power_off();
  }
  void switch_on(const std::string& name) {
    box(name).power_on();
    std::filesystem::remove("off-" + name);
  }
  static void wipe(const std::string& name) {
    must_run({"find", home(name), Path("disks") / name / "var/lib", "-mindepth", "1", "-delete"});
  }

  // Types the line, and kills it once it sends a box a line that matches `pattern`.
  void type_until(const std::string& name, const std::string& line, const std::string& pattern) {
    write_file("kill-at", pattern + "\n");
    EXPECT_THAT(type(name, "exec " + line), exits(-SIGKILL)) << pattern;
    std::filesystem::remove("kill-at");
  }

  // Leaves something of each kind in the store: a job that has ended, a job that runs on `node`, and a drain.
  void fill_store(const std::string& node) {
    ASSERT_THAT(type("a", "score run true"), exits(0));
    ASSERT_THAT(
        type("a", "score run --detach --restart 5 -w " + node + " -- sh -c 'echo $$ >>starts; exec sleep 600'"),
        prints("2\n"));
    await_text(home(node) / "starts", "\n");
    ASSERT_THAT(type("a", "score drain c --reason fan"), exits(0));
  }

  void leave_only_b() {
    ASSERT_THAT(type("a", "score init -H a,b,c; score up"), prints(kAllUp));
    fill_store("b");
    // A member learns a moment later that an entry was committed.
    ASSERT_THAT(type("a", "score run -w a true"), exits(0));
    switch_off("a");
    switch_off("c");
    await("the leader to step down", [&] { return type("b", "timeout 0.5 score status").code != 0; });
  }

  void expect_store_is_whole(const std::string& name, int attempts = 1) {
    Status status;
    await("job 2 to run", [&] {
      const Outcome shown = type(name, "score status --json");
      status = shown.code == 0 ? parse_status(shown.out) : Status();
      return status.job(2).state == "running" && status.job(2).attempts >= attempts;
    });
    EXPECT_EQ(status.job(2).attempts, attempts);
    EXPECT_EQ(status.node("c").drained, "fan");
    EXPECT_THAT(type(name, "score wait 1; score run -w a hostname"), prints("a\n"));
  }

  Words boxes_that_run(const std::string& program) {
    Words names;
    for (auto& [name, host] : boxes_) {
      for (const pid_t pid : host.processes()) {
        if (inspect_process(pid).value_or(ProcessInfo()).name == program) names.push_back(name);
      }
    }
    return names;
  }

  const Words& names() const { return names_; }

 private:
  Words names_{"a", "b", "c"};
  std::map<std::string, Host> boxes_;
  std::optional<Process> login_server_;
  bool is_plain_user_ = false;
};

TEST_F(Boxes, ThreeGetThreeWatchersAndAWipedOneIsPutBack) {
  ASSERT_THAT(type("a", "score init -H a,b,c"), exits(0, HasSubstr("the watchers are on a,b,c")));
  ASSERT_THAT(type("a", "score up"), prints(kAllUp));
  for (const char* program : {"scwatch", "scetcd", "scbcast", "scored"})
    EXPECT_EQ(boxes_that_run(program), names());
  fill_store("b");
  EXPECT_THAT(type("b", "score up --recover --yes"), exits(1, HasSubstr("nothing to recover")));

  switch_off("a");
  wipe("a");
  EXPECT_THAT(type("b", "score up"), exits(1, HasSubstr("a: No route to host")));
  switch_on("a");
  EXPECT_THAT(type("a", "score init -H a,b,c --force"), exits(1, HasSubstr("run `score up` there")));
  EXPECT_THAT(type("b", "score up"), AllOf(prints(kAllUp), exits(0, HasSubstr("the key back on a"))));
  EXPECT_EQ(boxes_that_run("scetcd"), names());
  expect_store_is_whole("a");
}

TEST_F(Boxes, ARingsBoxesReachEachOtherOverTheirOwnCables) {
  for (int index = 0; index < 3; ++index) {
    const auto at = static_cast<std::size_t>(index);
    box(names()[at]).add_cable(box(names()[(at + 1) % 3]), fmt::format("cable{}", index), index);
    box(names()[at]).ip("address flush dev br0");
    // As through a Wi-Fi router, what is sent to the far cable's subnet gets no answer.
    box(names()[at]).ip("route add default dev docker0");
  }
  ASSERT_THAT(type("a", "score init -H a,b,c; score up"), prints(kAllUp));
  switch_off("a");
  EXPECT_THAT(type("c", "score run -w b hostname"), prints("b\n"));
}

TEST_F(Boxes, AConversionIsKilledAtEachStepAndKeepsEverything) {
  be_a_plain_user();
  ASSERT_THAT(
      type("a",
           fmt::format("score init -H a,b,c --watchers a; echo '# Mine.' >>{}; score init --force; score up",
                       kConfigFile)),
      prints(kAllUp));
  EXPECT_THAT(boxes_that_run("scetcd"), IsEmpty());
  fill_store("b");
  for (const char* step : {"^export", "^import", "^..watcher", "^start"})
    type_until("c", "score init --watchers a,b,c", step);
  ASSERT_THAT(type("c", "score init --watchers a,b,c"), exits(0));
  EXPECT_EQ(boxes_that_run("scetcd"), names());
  expect_store_is_whole("b");
  EXPECT_THAT(contents(home("b") / kConfigFile), AllOf(HasSubstr("# Mine.\n"), HasSubstr("[[watcher]]")));

  type_until("a", "score init --watchers b", "^import");
  ASSERT_THAT(type("a", "score init --watchers b"), exits(0, HasSubstr("the only watcher is on b")));
  EXPECT_THAT(boxes_that_run("scwatch"), ElementsAre("b"));
  EXPECT_THAT(boxes_that_run("scetcd"), IsEmpty());
  expect_store_is_whole("c");
  EXPECT_THAT(lines(contents(home("b") / "starts")), SizeIs(1));
}

TEST_F(Boxes, NothingButWatchersChangesTheWatchers) {
  ASSERT_THAT(type("a", "score init -H a,b; score up; score run true"), exits(0));
  EXPECT_THAT(type("b", "score init -H a,b,c --force"), exits(0, HasSubstr("the only watcher is on a")));
  const std::string config = contents(home("a") / kConfigFile);
  EXPECT_THAT(type("b", "score init --watchers a,b"), exits(2, HasSubstr("name one, or three")));
  switch_off("c");
  EXPECT_THAT(type("b", "score init --watchers a,b,c"), exits(1, HasSubstr("c must answer")));
  edit_file(home("b") / kConfigFile, "192.0.2.1:9990", "192.0.2.2:9990");
  EXPECT_THAT(type("b", "score init --force"), exits(1, HasSubstr("score init --watchers b")));
  EXPECT_EQ(contents(home("a") / kConfigFile), config);
  EXPECT_THAT(type("a", "score wait 1"), exits(0));

  // The store travels from a to b.
  EXPECT_THAT(type("b", "score init --watchers b"),
              exits(1, AllOf(HasSubstr("moved the store to b"), HasSubstr("c: No route"))));
  EXPECT_THAT(type("a", "score wait 1; score run -N 2 hostname"), prints_lines({"a", "b"}));
}

TEST_F(Boxes, TheStoreMovesToASitesEtcdAndStaysThere) {
  const Process etcd(
      box("c").command(words("scetcd --data-dir site --listen-client-urls http://192.0.2.3:2379 "
                             "--advertise-client-urls http://192.0.2.3:2379")));
  ASSERT_THAT(type("a", "score init -H a,b,c --watchers a; score up"), prints(kAllUp));
  fill_store("b");
  edit_file(home("b") / kConfigFile, "[watch]\n", "[watch]\netcd = \"http://192.0.2.3\"\n");
  ASSERT_THAT(type("b", "score init --force --watchers a,b"), exits(0, HasSubstr("moved the store")));
  ASSERT_THAT(type("a", "score init --watchers b,c"), exits(0, Not(HasSubstr("moved the store"))));
  EXPECT_THAT(boxes_that_run("scwatch"), ElementsAre("b", "c"));
  expect_store_is_whole("a");
}

TEST_F(Boxes, InitNamesABoxThatLacksEtcd) {
  must_run(box("c").command({"mount", "--bind", "/dev/null", sandbox().scratch / "bin/scetcd"}));
  // This hides an etcd of the machine's own.
  const std::string own(trim(run({"sh", "-c", "command -v etcd"}).out));
  if (!own.empty()) must_run(box("c").command({"mount", "--bind", "/dev/null", own}));
  EXPECT_THAT(type("a", "score init -H a,b,c"),
              exits(1, ContainsRegex("no etcd on PATH, on c; install .*--watchers a")));
  EXPECT_THAT(list_folder(home("a")), IsEmpty());
  EXPECT_THAT(type("a", "score init -H a,b,c --watchers c; score up"), prints(kAllUp));
}

TEST_F(Boxes, ThoseThatShareAStateFolderGetOneWatcher) {
  be_a_plain_user();
  setenv("XDG_STATE_HOME", std::filesystem::current_path().c_str(), 1);
  EXPECT_THAT(type("a", "score init -H a,b,c"),
              exits(0, AllOf(HasSubstr("share a state folder"), HasSubstr("the only watcher is on a"))));
  EXPECT_THAT(type("a", "score up"), prints(kAllUp));
  EXPECT_THAT(type("a", "score init --watchers a,b,c"), exits(1, HasSubstr("set cluster.state_dir")));
}

TEST_F(Boxes, TheSurvivorIsRecoveredAndTheOthersReturn) {
  ASSERT_NO_FATAL_FAILURE(leave_only_b());
  EXPECT_THAT(type("b", "score up --recover"), exits(2, ContainsRegex("a,c must be switched off.*--yes")));
  // A recovery that was killed leaves the store exported.
  EXPECT_THAT(
      type("b",
           "kill $(cat /var/lib/scorewatch/scwatch/lock); until scwatch --export-store >/dev/null; do :; done"),
      exits(0));
  EXPECT_THAT(type("b", "score up --recover --yes"), exits(0, HasSubstr("recovered the store on b")));
  EXPECT_THAT(type("b", "score up --recover --yes"), exits(0, HasSubstr("recovered already")));
  EXPECT_THAT(type("b", "score run -w b hostname"), prints("b\n"));

  switch_on("a");
  switch_on("c");
  EXPECT_THAT(type("a", "score up"), prints(kAllUp));
  expect_store_is_whole("c");
  EXPECT_THAT(type("c", "score wait 4"), exits(0));
}

TEST_F(Boxes, WatchersThatWereGivenUpDoNotReviveTheOldStore) {
  ASSERT_NO_FATAL_FAILURE(leave_only_b());
  ASSERT_THAT(type("b", "score up --recover --yes"), exits(0));
  EXPECT_THAT(type("b", "score init --watchers b"), exits(1, HasSubstr("moved the store to b")));

  std::vector<Process> former;
  for (const std::string name : {"a", "c"}) {
    switch_on(name);
    former.push_back(start(name, "exec scwatch"));
  }
  for (Process& watcher : former) watcher.await_err("no longer a watcher in the config on b");
  EXPECT_THAT(boxes_that_run("scetcd"), IsEmpty());
  EXPECT_THAT(type("b", "score init --watchers b; score up"), prints(kAllUp));
  EXPECT_THAT(boxes_that_run("scwatch"), ElementsAre("b"));
  expect_store_is_whole("c");
}

TEST_F(Boxes, AStoreLeftFromAnotherClusterNeverWinsAConversion) {
  // Each start of a watcher raises its store's term, so b's looks later than a's.
  ASSERT_THAT(
      type("b",
           fmt::format("score init -H b; for time in 1 2 3; do score up; score shutdown --yes; done; rm -r {}",
                       Path(kConfigFile).parent_path().native())),
      exits(0));
  ASSERT_THAT(type("a", "score init -H a,b,c --watchers a; score up"), prints(kAllUp));
  fill_store("c");
  type_until("a", "score init --watchers a,b,c", "^start");
  ASSERT_THAT(type("a", "score init --watchers a,b,c"), exits(0));
  expect_store_is_whole("b");
  EXPECT_THAT(list_folder("disks/b/var/lib/scorewatch/scwatch/retired"), Contains("store.db"));
}

TEST_F(Boxes, NewWatchersStartAtBootIfTheOldOneDid) {
  be_a_plain_user();
  install_script("crontab", kCrontab);
  ASSERT_THAT(type("a", "score init -H a,b,c --watchers a"), exits(0));
  // The boxes have no systemd, so these say that a has an enabled unit, and that no box may get another.
  must_run(box("a").command({"sh", "-c", "mount -t tmpfs tmpfs /run && mkdir -p /run/systemd/system"}));
  install_script("loginctl", "exit 1");
  install_script("systemctl",
                 fmt::format(R"([ $(uname -n) = a ] && echo " $HOME/{} UnitFileState=enabled")", kConfigFile));
  EXPECT_THAT(type("a", "score init --watchers a,b,c"), exits(0, HasSubstr("on c now start at boot too")));
  EXPECT_THAT(contents(home("b") / "crontab"), HasSubstr("@reboot"));
  EXPECT_THAT(contents(home("a") / "crontab"), IsEmpty());
}

Words tutorial_blocks(const std::string& language) {
  Words blocks;
  bool inside = false;
  for (const std::string& line : lines(contents("tutorial.md"))) {
    if (line.starts_with("```")) {
      inside = line == "```" + language;
      if (inside) blocks.emplace_back();
    } else if (inside) {
      blocks.back() += line + '\n';
    }
  }
  return blocks;
}

TEST_F(Boxes, TheTutorialWorksAsWritten) {
  be_a_plain_user();
  install_script("crontab", kCrontab);
  std::filesystem::copy_file(SCOREWATCH_SOURCE_DIR "/docs/tutorial.md", "tutorial.md");
  edit_file("tutorial.md", "score init -H n1,n2,n3", "score init -H a,b,c");
  edit_file("tutorial.md", "while step < 60", "while step < 5");
  const Words steps = tutorial_blocks("sh");
  ASSERT_THAT(steps, SizeIs(6));
  EXPECT_THAT(type("a", steps[0]),
              prints(AllOf(HasSubstr("rank 0 of 2 on n1"), HasSubstr("rank 1 of 2 on n2"))));
  EXPECT_THAT(type("a", steps[1]), AllOf(prints(HasSubstr("done\ndone\n")), exits(0, HasSubstr("restarted"))));
  ASSERT_THAT(type("a", steps[2]), prints(HasSubstr(kAllUp)));
  std::filesystem::create_directory(home("a") / "project");
  write_file(home("a") / "project/train.py", tutorial_blocks("python").at(0));
  ASSERT_THAT(type("a", "cd project; " + steps[3]), prints("1\n"));
  await("a generation",
        [&] { return parse_status(type("a", "score status --json").out).job(1).generation > 0; });

  switch_off("a");
  await("the second attempt", [&] { return contains(type("b", "score why 1").out, "Attempt 2 started"); });
  EXPECT_THAT(type("b", steps[4]).out, AllOf(HasSubstr("a was lost"), HasSubstr("step 5 on 2 nodes"),
                                             Not(HasSubstr("step 1 on 2 nodes"))));
  EXPECT_THAT(type("b", steps[5]), prints(testing::EndsWith("to results\n5\n")));
}

TEST_F(Boxes, AfterAPowerCutEverythingComesBackWithNoCommand) {
  be_a_plain_user();
  install_script("crontab", "echo 'You are not allowed to use this program' >&2; exit 1");
  ASSERT_THAT(type("a", "score init -H a,b,c"), exits(0));
  EXPECT_THAT(type("a", "score up --at-boot"),
              exits(1, ContainsRegex("neither by systemd .* nor by cron .*not allowed")));
  install_script("crontab", kCrontab);
  ASSERT_THAT(type("b", "echo '@daily backup' | crontab -; score up --at-boot; score up --at-boot"), exits(0));
  EXPECT_THAT(lines(contents(home("b") / "crontab")), ElementsAre("@daily backup", HasSubstr("@reboot")));
  fill_store("b");

  for (const std::string& name : names()) switch_off(name);
  for (const std::string& name : names()) {
    switch_on(name);
    // The network comes up after the daemons.
    box(name).ip("address flush dev br0");
    ASSERT_THAT(type(name, R"sh(env -i /bin/sh -c "$(sed -n 's/^@reboot //p' crontab)")sh"), exits(0));
  }
  for (int number = 1; const std::string& name : names())
    box(name).ip(fmt::format("address add 192.0.2.{}/24 dev br0", number++));
  expect_store_is_whole("c", 2);

  EXPECT_THAT(type("c", "score up --no-at-boot"), exits(0));
  EXPECT_EQ(contents(home("b") / "crontab"), "@daily backup\n");
  EXPECT_THAT(list_folder(home("b") / Path(kConfigFile).parent_path()),
              UnorderedElementsAre("cluster.toml", "cluster.key"));
}

}  // namespace
}  // namespace sc::test
