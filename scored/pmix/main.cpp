// scpmix is the PMIx server for one attempt on one node. Open MPI's ranks find each other through it. The PMIx
// library has threads, plugins and a listening socket, so it is kept out of the keeper, in a process that runs
// as the ranks do.
#include <csignal>
#include <mutex>
#include <numeric>
#include <span>

#include "libbase/exit_codes.hpp"
#include "libbase/os/fd.hpp"
#include "libbase/text/text.hpp"
#include "libcomm/proto/frame.hpp"
#include "scored/pmix/fence_queue.hpp"
#include "scored/pmix/registration.hpp"
#include "scored/pmix/relay.hpp"

namespace sc {
namespace {

// Exits without running destructors, because the library's threads are still at work.
[[noreturn]] void die(const std::string& why) {
  (void)write_all(STDERR_FILENO, why + "\n");
  _exit(kExitFailure);
}

// This state is global, because the callbacks, which run on the library's thread, get no pointer of ours.
struct Shared {
  int keeper = -1;
  std::uint32_t first_rank = 0;
  std::mutex mutex;  // Guards `fences` and the writes to the keeper.
  std::unique_ptr<FenceQueue> fences;
} shared;

// Sends the message that `fill` builds, if it builds one. The write ends before the rank gets its answer, so
// the keeper has the message by the time that the rank exits.
template <typename Fill>
pmix_status_t tell_keeper(Fill fill) {
  const std::scoped_lock lock(shared.mutex);
  pb::FromPmix message;
  fill(message);
  if (message.body_case() != pb::FromPmix::BODY_NOT_SET && !write_all(shared.keeper, encode_frame(message))) {
    die("the keeper has gone");
  }
  return PMIX_OPERATION_SUCCEEDED;
}

template <typename Change>
void change_fences(Change change) {
  tell_keeper([&](pb::FromPmix& message) {
    change(*shared.fences);
    if (auto part = shared.fences->take_part()) message.set_part(std::move(*part));
  });
}

std::uint32_t local_rank(const pmix_proc_t* process) { return process->rank - shared.first_rank; }

pmix_status_t on_fence(const pmix_proc_t* processes, std::size_t count, const pmix_info_t* /*directives*/,
                       std::size_t /*directive_count*/, char* data, std::size_t size,
                       pmix_modex_cbfunc_t answer, void* request) {
  FenceQueue::Ranks members;
  for (const pmix_proc_t& process : std::span(processes, count)) members.insert(process.rank);
  if (members.contains(PMIX_RANK_WILDCARD)) members.clear();
  const auto done = [answer, request](Result<std::string> gathered) {
    // Open MPI ignores what some fences return, and would go on with half its data.
    if (!gathered) die(gathered.error().message);
    auto* kept = new std::string(std::move(*gathered));
    answer(
        PMIX_SUCCESS, kept->data(), kept->size(), request,
        [](void* text) { delete static_cast<std::string*>(text); }, kept);
  };
  change_fences([&](FenceQueue& fences) { fences.add(members, {data, size}, done); });
  return PMIX_SUCCESS;
}

// Returns the server's callbacks. The library refuses a request that has none, such as spawning.
pmix_server_module_t make_callbacks() {
  pmix_server_module_t callbacks{};
  callbacks.client_connected = [](const pmix_proc_t* process, auto...) {
    return tell_keeper([&](pb::FromPmix& message) { message.set_initialized(local_rank(process)); });
  };
  callbacks.client_finalized = [](const pmix_proc_t* process, auto...) {
    return tell_keeper([&](pb::FromPmix& message) { message.set_finalized(local_rank(process)); });
  };
  callbacks.abort = [](const pmix_proc_t* process, void*, int code, const char*, pmix_proc_t*, std::size_t,
                       pmix_op_cbfunc_t answer, void* request) {
    tell_keeper([&](pb::FromPmix& message) {
      message.mutable_abort()->set_rank(local_rank(process));
      message.mutable_abort()->set_code(code);
    });
    answer(PMIX_SUCCESS, request);
    return PMIX_SUCCESS;
  };
  callbacks.fence_nb = on_fence;
  // Data that no fence has collected cannot be fetched, and the rank must not wait for it.
  callbacks.direct_modex = [](auto...) { return PMIX_ERR_NOT_FOUND; };
  // Ranks use this to ask for their files to be removed. The keeper removes the whole folder anyway.
  callbacks.job_control = [](auto...) { return PMIX_OPERATION_SUCCEEDED; };
  return callbacks;
}

void start_job(pb::PmixJob job) {
  // A keeper of release 0.1.0 that runs across an upgrade starts this program, and sends only the counts.
  if (job.first_ranks().empty()) {
    std::exclusive_scan(job.ranks_per_node().begin(), job.ranks_per_node().end(),
                        google::protobuf::RepeatedFieldBackInserter(job.mutable_first_ranks()), 0U);
  }
  shared.first_rank = first_local_rank(job);
  shared.fences = std::make_unique<FenceQueue>(job);
  static pmix_server_module_t callbacks = make_callbacks();
  const auto ready = start_pmix(job, callbacks);
  if (!ready) die(ready.error().message);
  tell_keeper([&](pb::FromPmix& message) { *message.mutable_ready() = *ready; });
  if (!job.on_demand()) return;
  if (const auto relayed = start_relay(STDIN_FILENO, *ready); !relayed) die(relayed.error().message);
}

void obey(const pb::ToPmix& order) {
  if (order.has_job()) return start_job(order.job());
  change_fences([&](FenceQueue& fences) { fences.on_gathered(order.gathered()); });
}

[[noreturn]] void serve(int keeper) {
  // Signals are blocked, because ranks that get the stop signal may still call MPI_Finalize. The keeper kills
  // this process once they are gone.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  shared.keeper = keeper;
  FrameDecoder decoder;
  std::string buffer(64 * kKiB, '\0');
  while (true) {
    const auto next = decoder.next();
    if (!next) die(next.error().message);
    if (const std::optional<std::string_view>& frame = *next) {
      if (pb::ToPmix order; parse_message(*frame, order)) obey(order);
      continue;
    }
    const ssize_t count = read(keeper, buffer.data(), buffer.size());
    if (count <= 0) die("the keeper has gone");
    decoder.feed({buffer.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  const std::string_view argument = argc == 2 ? argv[1] : "";
  if (argument == "--version") {
    return sc::write_all(STDOUT_FILENO, "scpmix " SCOREWATCH_VERSION "\n") ? 0 : sc::kExitFailure;
  }
  if (const auto keeper = sc::parse_number<int>(argument)) sc::serve(*keeper);
  (void)sc::write_all(STDERR_FILENO, "scpmix: sckeeper starts this program; to run a job, use `score run`\n");
  return sc::kExitUsage;
} catch (const std::exception& error) {
  sc::die(error.what());
}
