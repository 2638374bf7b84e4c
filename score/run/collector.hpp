// Writes all of a detached job's output into one file on the host where the job was submitted.
//
// The collector is a background process that holds a lock on a small record in the user's state folder, and
// removes the record once the file is complete. So `score wait` can wait for the file, and tell if it is short.
#pragma once

#include "libbase/ids.hpp"
#include "score/client/session.hpp"

namespace sc {

struct OutputFile {
  Path path;
  Fd fd;
};

// Empties the file, as a shell's `>` does.
Result<OutputFile> open_output_file(const Path& path);
// Call it before the job is submitted, so that start_collector() has little left that can fail.
Result<> prepare_for_collector();
Result<> start_collector(const Session& session, const pb::JobView& job, const OutputFile& file, bool label);
// What that process runs.
int run_collector(const Path& config, JobId job, const Path& record, bool label);
// Waits for the collector of a job that has ended, if it has one on this host. Fails if its file is incomplete.
Result<> await_collector(const pb::JobView& job);

}  // namespace sc
