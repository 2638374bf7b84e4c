// Powers boxes off at random moments under a PyTorch 2 trainer that runs with --send and --keep.
//
//   checkpoint_campaign single|sharded|rotating SEED POWER_OFFS
//
// Three boxes share no disk, and each runs a watcher. They are powered off in turn, half of the time during a
// save. Every attempt must load a whole checkpoint that is no older than the last committed one, and the last
// must end with the weights of an undisturbed run.
#include <algorithm>
#include <random>
#include <ranges>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "tests/cluster/harness/own_disks.hpp"
#include "tests/cluster/harness/program.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr const char* kPython = SCOREWATCH_PYTORCH_DIR "/bin/python";
constexpr Duration kPatience = 3min;
constexpr int kSkipped = 77;

// One line of the trainer's journal.
struct Note {
  std::string what;
  int attempt = 0;
  int step = 0;
  std::string time;  // As the status gives times, so that the two compare.
};

std::vector<Note> read_notes(std::string_view what) {
  std::vector<Note> notes;
  for (const std::string& line : lines(contents("notes/journal"))) {
    const Words fields = words(line);
    if (fields.at(0) != what) continue;
    notes.push_back({fields[0], std::stoi(fields.at(1)) + 1, std::stoi(fields.at(2)),
                     format_rfc3339(from_unix_ms(std::stoll(fields.at(3))))});
  }
  return notes;
}

void insist(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

class CheckpointCampaign {
 public:
  CheckpointCampaign(std::string style, std::uint64_t seed)
      : style_(std::move(style)), random_(seed), cluster_({.watchers = 3, .timeout = "2s", .start = false}) {
    use_own_disks(cluster_);
    cluster_.start_all();
    std::filesystem::create_directory("notes");
    must_run({"sh", "-c", "cp \"$(command -v torch_checkpoints.py)\" disks/n1/project/train.py"});
  }

  void run(int power_offs) {
    must_succeed(train("--detach --restart always"));
    for (int count = 0; count < power_offs; ++count)
      power_off(cluster_.nodes().at(static_cast<std::size_t>(count % 3)));

    await_training();
    const std::size_t saves = read_notes("saved").size();
    await("one more save", [&] { return read_notes("saved").size() > saves; }, kPatience);
    must(replace_file("notes/last-step", std::to_string(read_notes("saved").back().step + 20)));
    await("the job to end", [&] { return cluster_.job(1).state == "done"; }, kPatience);
    check_resumes();
    must_succeed(cluster_.score("fetch 1 --to disturbed"));
    const std::size_t attempts = floors_.size();

    touch("notes/hurry");
    must_succeed(train(""));
    const std::string weights = contents("disturbed/out/weights");
    insist(!weights.empty() && weights == contents(project_on("n1") / "out/weights"),
           "the weights differ from those of an undisturbed run");
    insist(style_ != "rotating" || list_folder("disturbed/out").size() == 4, "old checkpoints have come back");
    fmt::print(
        "{}: {} power-offs, {} of the job's nodes, {} in a save; {} generations; the same weights at step {}\n",
        style_, power_offs, attempts, in_a_save_, cluster_.job(1).generation, words(weights).front());
  }

 private:
  static void must_succeed(const Outcome& outcome) { insist(outcome.code == 0, outcome.err); }

  Outcome train(const std::string& options) {
    const Words program{kPython, "train.py", style_, std::filesystem::absolute("notes")};
    return in_project(cluster_, "n1", words("score run -N 2 --send --keep out") + words(options) + program)
        .wait(kPatience);
  }

  void await_training() {
    await(
        "the ranks to train",
        [&] {
          check_resumes();
          const JobStatus job = cluster_.job(1);
          return job.state == "running" &&
                 std::ranges::count(read_notes("resumed"), job.attempts, &Note::attempt) == 2;
        },
        kPatience);
  }

  void wait_up_to(Duration most) { std::this_thread::sleep_for(Duration(random_() % most.count())); }

  // One moment in six falls into a start, two anywhere in the training, and three into a save.
  JobStatus await_moment() {
    const std::uint64_t kind = random_() % 6;
    if (kind > 0) await_training();
    if (kind < 3) {
      wait_up_to(kind == 0 ? 1s : 4s);
      return cluster_.job(1);
    }
    wait_up_to(2s);
    const std::size_t saves = read_notes("saving").size();
    await("a save to begin", [&] { return read_notes("saving").size() > saves; }, kPatience);
    const JobStatus job = cluster_.job(1);
    wait_up_to(250ms);
    return job;
  }

  void power_off(const std::string& box) {
    const JobStatus job = await_moment();
    cluster_.host(box).cut_off();
    const bool is_saving = read_notes("saving").size() > read_notes("saved").size() + torn_saves_;
    cluster_.host(box).power_off();
    cluster_.await_node(box, "lost");
    if (std::ranges::count(job.nodes, box) > 0) {
      if (is_saving) ++in_a_save_;
      int committed_step = 0;
      // An earlier attempt's last save may have died with it, and is then in no later generation.
      for (const Note& save : read_notes("saved")) {
        if (save.attempt == job.attempts && save.time < job.generation_time) committed_step = save.step;
      }
      floors_.emplace_back(job.attempts, committed_step);
      // The job must start again with no help from the box.
      cluster_.await_status("the job to start again",
                            [&](const Status& status) { return status.job(1).attempts > job.attempts; });
      await("the ranks to get their folders", [&] { return has_ranks(box); }, kPatience);
      torn_saves_ = read_notes("saving").size() - read_notes("saved").size();
    }
    cluster_.boot(box);
    cluster_.await_all_up();
    cluster_.await_watchers();
  }

  bool has_ranks(const std::string& except) {
    const auto is_rank = [](pid_t pid) {
      return inspect_process(pid).value_or(ProcessInfo{}).name.starts_with("p");
    };
    return std::ranges::all_of(cluster_.nodes(), [&](const std::string& node) {
      return node == except || std::ranges::any_of(cluster_.host(node).processes(), is_rank);
    });
  }

  void check_resumes() const {
    insist(read_notes("unreadable").empty(), "an attempt was given a torn checkpoint");
    std::map<int, int> steps;
    for (const Note& resume : read_notes("resumed")) {
      insist(steps.try_emplace(resume.attempt, resume.step).first->second == resume.step,
             fmt::format("the ranks of attempt {} resumed from different steps", resume.attempt));
      for (const auto& [attempt, step] : floors_) {
        if (resume.attempt <= attempt || resume.step >= step) continue;
        throw std::runtime_error(fmt::format("attempt {} resumed from step {}, but step {} was committed",
                                             resume.attempt, resume.step, step));
      }
    }
    insist(std::ranges::is_sorted(std::views::values(steps)), "an attempt resumed from before an earlier one");
  }

  std::string style_;
  std::mt19937_64 random_;
  Cluster cluster_;
  std::vector<std::pair<int, int>>
      floors_;  // An attempt that was hit, and the step that was committed by then.
  std::size_t torn_saves_ = 0;
  int in_a_save_ = 0;
};

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  const sc::Words arguments(argv + 1, argv + argc);
  const auto seed = argc == 4 ? sc::parse_number<std::uint64_t>(arguments[1]) : std::nullopt;
  const auto power_offs = argc == 4 ? sc::parse_number<int>(arguments[2]) : std::nullopt;
  if (!seed || !power_offs) {
    fmt::print(stderr, "usage: checkpoint_campaign single|sharded|rotating SEED POWER_OFFS\n");
    return sc::kExitUsage;
  }
  if (access(sc::test::kPython, X_OK) != 0) {
    fmt::print(stderr, "This test needs PyTorch 2; run scripts/pytorch.\n");
    return sc::environment_value("CI") == "true" ? sc::kExitFailure : sc::test::kSkipped;
  }
  return sc::test::run_on_hosts("checkpoint_campaign", {[&] {
                                  sc::test::CheckpointCampaign(arguments[0], *seed).run(*power_offs);
                                  return 0;
                                }});
}
