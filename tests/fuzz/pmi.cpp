// Fuzzes the PMI server. The input is what one rank says. A second node joins each barrier, and must learn all
// that the rank has put.
#include "libcomm/job/plan.hpp"
#include "libcomm/proto/frame.hpp"
#include "scored/keeper/mpi/pmi_server.hpp"
#include "tests/fuzz/target.hpp"

namespace sc::fuzz {
namespace {

// The server refuses a longer line if it arrives in parts.
constexpr std::size_t kLongestLine = 8 * kKiB;

PmiServer server_at(std::uint32_t position) {
  pb::Launch launch;
  add_row(launch, {0, 1});
  add_row(launch, {1, 1});
  launch.set_position(position);
  return PmiServer(launch);
}

std::string outcome_of(const PmiWork& work) {
  std::string outcome;
  for (const auto& [rank, line] : work.replies) {
    require(rank == 0 && line.starts_with("cmd=") && line.find('\n') == line.size() - 1,
            "a reply is one line, to the rank that asked", line);
    outcome += line;
  }
  if (work.fault) {
    require(work.fault->exit_code >= 1 && work.fault->exit_code <= 255, "a fault is never taken for success");
    require_fit_error(work.fault->what);
    outcome += work.fault->what;
  }
  return outcome + work.contribution.value_or("");
}

class Job {
 public:
  // Sends a line from the rank, and returns whether the job goes on.
  bool say(const std::string& line) {
    const PmiWork work = here_.on_bytes(0, line);
    require(work.replies.size() + (work.contribution ? 1 : 0) + (work.fault ? 1 : 0) == 1,
            "a request gets one reply, joins a barrier or ends the job", line);
    const std::size_t cut = line.size() / 2;
    require(outcome_of(twin_.on_bytes(0, line.substr(0, cut))).empty(), "half a line does nothing", line);
    require(outcome_of(twin_.on_bytes(0, line.substr(cut))) == outcome_of(work), "a cut changes nothing", line);
    if (work.contribution) pass_barrier(*work.contribution);
    return !work.fault;
  }

  void end() { outcome_of(here_.on_rank_exit(0)); }

 private:
  void pass_barrier(const std::string& contribution) {
    pb::Exchange everyone;
    everyone.add_parts(contribution);
    everyone.add_parts(there_.on_bytes(0, "cmd=barrier_in\n").contribution.value());
    for (PmiServer* server : {&here_, &twin_, &there_}) {
      require(outcome_of(server->on_gathered(everyone)) == "cmd=barrier_out rc=0\n", "a barrier lets all go");
    }
    pb::KeyValues pairs;
    require(parse_message(contribution, pairs), "a contribution can be read");
    for (const auto& key : pairs.keys()) {
      const std::string get = "cmd=get key=" + key + "\n";
      const std::string answer = outcome_of(there_.on_bytes(0, get));
      require(answer.starts_with("cmd=get_result rc=0 ") && answer == outcome_of(here_.on_bytes(0, get)),
              "after a barrier, both nodes know the same", answer);
    }
  }

  PmiServer here_ = server_at(0);
  PmiServer twin_ = server_at(0);  // It hears the same as here_, but each line in two parts.
  PmiServer there_ = server_at(1);
};

void check_pmi(std::string_view input) {
  // A rank need not wait for its replies, nor end its lines.
  outcome_of(server_at(0).on_bytes(0, input));
  Job job;
  for (const auto line : split(input, '\n')) {
    if (line.size() > kLongestLine || !job.say(std::string(line) + "\n")) break;
  }
  job.end();
}

}  // namespace
}  // namespace sc::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sc::fuzz::check_pmi(sc::fuzz::as_text(data, size));
  return 0;
}
