#include "score/stack/thread_place.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

namespace sc {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_interpreter_loop(const pb::Frame& frame) { return frame.function().starts_with("_PyEval_EvalFrame"); }

// These only pass a call on, from a script to the C function that it named.
bool is_python_glue(const pb::Frame& frame) {
  if (frame.function().empty())
    return starts_with_any(frame.file(), {"python", "libpython", "libtorch_python"});
  return starts_with_any(frame.function(), {"Py", "_Py", "cfunction_", "method_vectorcall", "pybind11::"});
}

bool waits_for_peers(const pb::Frame& frame) {
  if (frame.is_python()) return frame.file().ends_with("distributed_c10d.py");
  return starts_with_any(frame.file(), {"libmpi.", "libmpich", "libmpi_", "libnccl"}) ||
         starts_with_any(frame.function(),
                         {"MPI_", "PMPI_", "c10d::", "cudaStreamSynchronize", "cudaDeviceSynchronize",
                          "cudaEventSynchronize", "cuStreamSynchronize", "cuCtxSynchronize"});
}

std::string name_of_wait(const pb::Frame& frame) {
  if (frame.function().empty()) return frame.file();
  // MPI gives each function a second name, for profilers.
  return frame.function().starts_with("PMPI_") ? frame.function().substr(1) : frame.function();
}

Frames merged_frames(const pb::ThreadStack& thread) {
  Frames frames;
  for (const pb::Frame& frame : thread.native()) {
    if (!thread.python().empty() && is_interpreter_loop(frame)) break;
    if (thread.python().empty() || !is_python_glue(frame)) frames.push_back(frame);
  }
  frames.insert(frames.end(), thread.python().begin(), thread.python().end());
  return frames;
}

}  // namespace

bool lacks_python_frames(const pb::ThreadStack& thread) {
  return thread.python().empty() && std::ranges::any_of(thread.native(), is_interpreter_loop);
}

ThreadPlace place_of(const pb::ThreadStack& thread, bool by_python) {
  if (!by_python && !thread.python().empty()) {
    pb::ThreadStack native = thread;
    native.clear_python();
    return place_of(native);
  }
  ThreadPlace place{merged_frames(thread)};
  const auto outermost_first = std::views::reverse(place.frames);
  const auto call = std::ranges::find_if(outermost_first, waits_for_peers);
  const bool waits = call != outermost_first.end();
  if (waits) place.wait = name_of_wait(*call);
  place.steady_frames =
      waits ? static_cast<std::size_t>(call - outermost_first.begin()) + 1 : place.frames.size();
  if (!thread.python().empty()) place.steady_frames = static_cast<std::size_t>(thread.python_size());

  place.key = place.wait;
  if (place.frames.empty() && thread.state() == "D") place.key = "in the kernel: " + thread.kernel_wait();
  // A thread that computes is on another line at each look.
  bool line_counts = waits || thread.state() != "R";
  for (const pb::Frame& frame : place.frames | std::views::drop(place.frames.size() - place.steady_frames)) {
    // The nodes may have different builds of a library, so an address in one says nothing.
    if (frame.function().empty() && !frame.is_own()) continue;
    place.key +=
        fmt::format("\n{} {}", frame.function(), line_counts && frame.is_own() ? source_of(frame) : "");
    line_counts = true;
  }
  return place;
}

const pb::Frame* own_frame_of(const Frames& frames) {
  const auto found = std::ranges::find_if(
      frames, [](const pb::Frame& frame) { return frame.is_own() && !frame.function().empty(); });
  return found == frames.end() || found->function() == "_start" ? nullptr : &*found;
}

const pb::Frame* telling_frame(const ThreadPlace& place, const ThreadPlace* others) {
  const Frames& frames = place.frames;
  const pb::Frame* own = own_frame_of(frames);
  if (own != nullptr && others != nullptr) {
    // The user's function is the same for all, so the call that it makes is what differs.
    const pb::Frame* theirs = own_frame_of(others->frames);
    const bool is_shared = theirs != nullptr && theirs->function() == own->function();
    if (is_shared && own != frames.data() && std::prev(own)->is_python()) return std::prev(own);
  }
  if (own != nullptr) return own;
  const auto python = std::ranges::find_if(frames, &pb::Frame::is_python);
  if (python != frames.end()) return &*python;
  const auto named =
      std::ranges::find_if(frames, [](const pb::Frame& frame) { return !frame.function().empty(); });
  return named == frames.end() ? nullptr : &*named;
}

std::string source_of(const pb::Frame& frame) {
  if (frame.line() != 0) return fmt::format("{}:{}", frame.file(), frame.line());
  return frame.offset() != 0 ? fmt::format("{}+{:#x}", frame.file(), frame.offset()) : frame.file();
}

}  // namespace sc
