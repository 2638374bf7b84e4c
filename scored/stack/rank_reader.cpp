#include "scored/stack/rank_reader.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "scored/attempt/main_process.hpp"
#include "scored/stack/unwinder.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxProcesses = 64;
constexpr std::size_t kMaxThreads = 512;

// None of this waits for the process, however stuck it is.
pb::ProcessStacks outline(pid_t pid) {
  pb::ProcessStacks process;
  process.set_pid(pid);
  process.set_name(inspect_process(pid).value_or(ProcessInfo{}).name);
  Pids threads = parse_pids(join(list_folder(fmt::format("/proc/{}/task", pid)), " "));
  std::ranges::sort(threads, {}, [pid](pid_t id) { return std::pair(id != pid, id); });
  for (const pid_t id : threads | std::views::take(kMaxThreads)) {
    const ProcessInfo info = inspect_thread(pid, id).value_or(ProcessInfo{});
    pb::ThreadStack& thread = *process.add_threads();
    thread.add_ids(id);
    thread.set_name(info.name);
    thread.set_state(printable({&info.state, 1}));
    thread.set_kernel_wait(kernel_wait_of(id));
    thread.set_trouble("it could not be read in time");
  }
  return process;
}

void add_native(const TracedProcess& traced, Unwinder& unwinder, pb::ThreadStack& thread) {
  // Such a thread would stop only when the kernel lets it go, which may be never.
  if (thread.state() == "D") return thread.set_trouble("it is in the kernel, and cannot be interrupted");
  const auto state = traced.look_at(thread.ids(0));
  if (!state) return thread.set_trouble(state.error().message);
  thread.clear_trouble();
  for (pb::Frame& frame : unwinder.unwind(thread.ids(0), **state)) *thread.add_native() = std::move(frame);
}

// A pool of idle threads would otherwise be most of the result.
void merge_equal_threads(pb::ProcessStacks& process) {
  auto threads = std::move(*process.mutable_threads());
  process.clear_threads();
  std::map<std::string, pb::ThreadStack*> by_place;
  for (pb::ThreadStack& thread : threads) {
    pb::ThreadStack place = thread;
    place.clear_ids();
    place.clear_name();
    pb::ThreadStack*& equal = by_place[process.threads().empty() ? "" : place.SerializeAsString()];
    if (equal != nullptr) {
      equal->mutable_ids()->MergeFrom(thread.ids());
    } else {
      equal = &(*process.add_threads() = std::move(thread));
    }
  }
}

}  // namespace

RankReader::RankReader(RankTarget target, int tracer) : target_(target), tracer_(tracer) {
  found_.set_rank(target.rank);
  published_ = found_;
  published_.set_remark("its processes could not be listed in time");
}

pb::RankStacks RankReader::so_far() const {
  const std::scoped_lock lock(mutex_);
  return published_;
}

void RankReader::publish(bool is_done) {
  pb::RankStacks copy = found_;
  for (pb::ProcessStacks& process : *copy.mutable_processes()) merge_equal_threads(process);
  if (!is_done && copy.remark().empty()) copy.set_remark("not all of it could be read in time");
  const std::scoped_lock lock(mutex_);
  published_ = std::move(copy);
}

Pids RankReader::list_processes() const {
  if (target_.pid == 0) return {};
  Pids pids = descendants_of({target_.pid});
  if (target_.home == RankTarget::Home::kHost) pids.insert(pids.begin(), target_.pid);
  std::erase_if(pids,
                [](pid_t pid) { return inspect_process(pid).value_or(ProcessInfo{.state = 'X'}).dead(); });
  const auto main = std::ranges::find(pids, main_process_of(target_.pid));
  if (main != pids.end()) std::rotate(pids.begin(), main, main + 1);
  return pids;
}

void RankReader::run() {
  const Pids pids = list_processes();
  if (pids.size() > kMaxProcesses)
    found_.set_remark(fmt::format("only {} of its {} processes were read", kMaxProcesses, pids.size()));
  for (const pid_t pid : pids | std::views::take(kMaxProcesses)) {
    if (pb::ProcessStacks process = outline(pid); !process.threads().empty())
      *found_.add_processes() = std::move(process);
  }
  for (pb::ProcessStacks& process : *found_.mutable_processes()) {
    publish();
    read_process(process);
  }
  publish(true);
}

void RankReader::read_process(pb::ProcessStacks& process) {
  const std::size_t depth = target_.home == RankTarget::Home::kContainer ? namespace_depth(target_.pid) : 0;
  const auto traced = TracedProcess::open(tracer_, depth, process.pid());
  if (!traced) {
    for (pb::ThreadStack& thread : *process.mutable_threads()) thread.set_trouble(traced.error().message);
    return;
  }
  Unwinder unwinder(*traced);
  const int native_threads = process.threads_size();
  add_native(*traced, unwinder, *process.mutable_threads(0));
  publish();
  if (unwinder.has_python()) add_python(*traced, process);
  publish();
  for (int index = 1; index < native_threads; ++index)
    add_native(*traced, unwinder, *process.mutable_threads(index));
}

void RankReader::add_python(const TracedProcess& traced, pb::ProcessStacks& process) {
  // A program from an image is never run on the host.
  const Path py_spy = find_py_spy(target_.home == RankTarget::Home::kHost ? traced.pid() : 0);
  if (py_spy.empty())
    return found_.set_remark("for Python's frames, install py-spy on the node, in the job's PATH");
  auto dumped = ask_py_spy(py_spy, traced);
  if (!dumped) return found_.set_remark("py-spy gave no frames: " + dumped.error().message);

  const std::size_t depth = namespace_depth(traced.pid());
  std::map<pid_t, pb::ThreadStack*> by_id;
  for (pb::ThreadStack& thread : *process.mutable_threads()) by_id[id_at_depth(thread.ids(0), depth)] = &thread;
  pb::ThreadStack& main = *process.mutable_threads(0);
  for (const PythonThread& python : std::views::reverse(*dumped)) {
    pb::ThreadStack* thread = by_id[python.id];
    // Before Python 3.11, nothing tells which thread is which, but the oldest is the main one.
    if (thread == nullptr) thread = &python == &dumped->back() ? &main : process.add_threads();
    thread->mutable_python()->Assign(python.frames.begin(), python.frames.end());
    if (thread != &main && !python.name.empty()) thread->set_name(python.name);
  }
}

}  // namespace sc
