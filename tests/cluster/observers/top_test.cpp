// Tests `score top` and `score status` on a real terminal.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

// A private tmux server with one window of 80 by 24, which runs a shell script on the host "head".
class Tmux {
 public:
  Tmux(Cluster& cluster, std::string_view script) {
    write_file("script",
               fmt::format("{}\necho ended with $?\nread -r line\necho got $line\nexec sleep 600\n", script));
    must_run(cluster.host("head").command(words("tmux -u -S tmux -f /dev/null new -d -x 80 -y 24 sh script")));
  }

  static std::string command(std::string_view arguments) {
    return must_run(words("tmux -S tmux") + words(arguments));
  }

  // Waits until the screen matches, and returns it, including the escape codes of its colours.
  static std::string await_screen(const testing::Matcher<std::string>& wanted) {
    std::string screen;
    try {
      await("the screen", [&] { return wanted.Matches(screen = command("capture-pane -p -e")); });
    } catch (const std::runtime_error&) {
      EXPECT_THAT(screen, wanted);
      throw;
    }
    return screen;
  }

  static void expect_restored(std::string_view code) {
    await_screen(AllOf(HasSubstr(fmt::format("ended with {}", code)), Not(HasSubstr("q quit"))));
    command("send-keys echoed Enter");
    await_screen(HasSubstr("\nechoed\ngot echoed"));
    EXPECT_EQ(command("display -p #{cursor_flag}#{alternate_on}"), "10\n");
  }
};

class Top : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (!IsSkipped()) require(run({"sh", "-c", "command -v tmux"}).code == 0, "tmux");
  }
};

constexpr std::string_view kRed = "\x1b[31m";

TEST_F(Top, FollowsALossAnOutageAndAResizeAndThenQuits) {
  Cluster cluster;
  cluster.submit("-w n1 --name night\x1b[2Jly", "exec sleep 600");
  const Tmux tmux(cluster, "NO_COLOR= score top");
  Tmux::await_screen(AllOf(HasSubstr("Nodes: 3 up"),
                           ContainsRegex("n2 +up +0/2 +[0-9.]+ +[0-9.]+[MG] +[0-9.]+ms"),
                           ContainsRegex(R"(night\\x1b\[2Jly +root +running)")));
  cluster.daemon("n3").kill();
  Tmux::await_screen(AllOf(ContainsRegex("n3 +lost.*n1 +up"), HasSubstr(kRed)));

  cluster.daemon("scwatch").kill();
  Tmux::await_screen(AllOf(HasSubstr("STALE"), HasSubstr("1 lost")));
  cluster.start_daemon("scwatch");
  cluster.start_daemon("n3");
  Tmux::await_screen(AllOf(HasSubstr("Nodes: 3 up"), Not(HasSubstr("STALE"))));

  Tmux::command("send-keys n");
  Tmux::await_screen(HasSubstr("1-3 of 3"));
  Tmux::command("resize-window -x 100 -y 6");
  Tmux::await_screen(HasSubstr("1-2 of 3"));
  Tmux::command("send-keys Down");
  Tmux::await_screen(HasSubstr("2-3 of 3"));
  Tmux::command("send-keys q");
  Tmux::expect_restored("0");
}

TEST_F(Top, HonoursNoColorAndRestoresTheTerminalWhenKilled) {
  Cluster cluster({.nodes = 1});
  cluster.daemon("n1").kill();
  cluster.await_node("n1", "lost");
  const Tmux tmux(cluster, "NO_COLOR=1 sh -c 'echo $$ > pid; exec score top'");
  EXPECT_THAT(Tmux::await_screen(ContainsRegex("n1 +lost")), Not(HasSubstr(kRed)));
  kill(std::stoi(contents("pid")), SIGTERM);
  Tmux::expect_restored("143");
}

TEST_F(Top, OnlyATerminalGetsColourAndAPipeGetsOneFrame) {
  Cluster cluster({.nodes = 1});
  cluster.daemon("n1").kill();
  cluster.await_node("n1", "lost");
  for (const char* view : {"top", "status"})
    EXPECT_THAT(cluster.score("{}", view), prints(AllOf(ContainsRegex("n1 +lost"), Not(HasSubstr("\x1b")))));
  const Tmux tmux(cluster, "NO_COLOR=1 score status; echo coloured; NO_COLOR= score status");
  const std::string screen = Tmux::await_screen(HasSubstr("ended with 0"));
  EXPECT_THAT(screen, HasSubstr(kRed));
  EXPECT_GT(screen.find(kRed), screen.find("coloured"));
}

}  // namespace
}  // namespace sc::test
