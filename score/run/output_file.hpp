// Writes all of a detached job's output into one file on the host where the job was submitted.
//
// The output writer is a background process. It holds a lock on a small record in the user's state folder, and
// removes the record once the file is complete. So `score wait` can wait for the file, and tell if it is short.
#pragma once

#include "score/client/session.hpp"

namespace sc {

struct OutputFile {
  Path path;
  Fd fd;
};

// Opens and empties the file, as a shell's `>` does.
Result<OutputFile> open_output_file(const Path& path);
// Makes the folder for the record. Call it before submitting the job, so that little can fail afterwards.
Result<> prepare_for_output_writer();
Result<> start_output_writer(const Session& session, const pb::JobView& job, const OutputFile& file,
                             bool label);
// Waits for an ended job's output writer, if it has one on this host. Fails if the file is incomplete.
Result<> await_output_writer(const pb::JobView& job);

}  // namespace sc
