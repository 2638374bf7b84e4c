// Says where one thread is: which of its frames to show, which to compare, and which to name in a sentence.
#pragma once

#include <optional>
#include <vector>

#include "libcomm/proto/stacks.pb.h"

namespace sc {

// The innermost comes first.
using Frames = std::vector<pb::Frame>;

struct ThreadPlace {
  Frames frames;  // For Python, the interpreter's own frames are replaced by those of the script.
  // These are the outer frames, which are compared. Those inside them come and go while the thread stays put,
  // as they do when MPI polls for a message.
  std::size_t steady_frames = 0;
  std::string key;   // It is equal for threads at the same place, and empty if nothing is known.
  std::string wait;  // The call in which it waits for other ranks or for its GPU, if any.
};

// Without `by_python`, only native frames count for the key, so that it can be compared with one that has no
// others.
ThreadPlace place_of(const pb::ThreadStack& thread, bool by_python = true);
// Returns whether the thread runs Python, and py-spy has given no frames for it.
bool lacks_python_frames(const pb::ThreadStack& thread);
// Returns the innermost frame of the user's own code that has a name.
const pb::Frame* own_frame_of(const Frames& frames);
// Returns the frame that best tells `place` from `others`, which may be null.
const pb::Frame* telling_frame(const ThreadPlace& place, const ThreadPlace* others);

// Returns words such as "train.py:12", "libc.so.6" or "solver+0x1a2b".
std::string source_of(const pb::Frame& frame);

}  // namespace sc
