// Prints a job's output: attempt after attempt, and within one from all its nodes at once. For an array, it
// does that for each task.
#pragma once

#include <list>
#include <set>

#include "score/output/node_stream.hpp"

namespace sc {

struct OutputOptions {
  LinePrefix prefix;
  bool follow = false;
  bool as_owner = false;      // The ranks then write no faster than this process reads.
  bool has_launched = false;  // The job is attached to this process, so the watcher brings it short output.
  InputFeed* input = nullptr;
  OutputChoice choice;
  OutputTail* tail = nullptr;  // If it is set, it takes the last lines, and nothing is printed.
};

class JobOutput {
 public:
  JobOutput(Session& session, OutputOptions options);
  JobOutput(const JobOutput&) = delete;
  JobOutput& operator=(const JobOutput&) = delete;
  ~JobOutput();

  // Prints the tail of these jobs or tasks, and from now on only what comes after it. It must outlive this
  // object.
  void go_on_from(const OutputTail& tail, const std::vector<pb::JobView>& jobs);
  // Takes a job or a task. An array must come after the tasks that have changed with it.
  void update(const pb::JobView& job);
  // Returns whether the output of every attempt known so far has been handed to the console, or given up on.
  bool finished() const { return streams_ == 0 && put_off_.empty(); }
  // Returns false if some output is missing. A note has then said which.
  bool whole() const { return whole_; }
  // Sets a callback for a node that is up, but that this host cannot reach during the job's first attempt.
  void on_blocked(std::function<void(const std::string& why)> callback) { on_blocked_ = std::move(callback); }

 private:
  // A job or a task whose output is being read.
  struct Reading {
    pb::JobView job;
    std::uint32_t last_started = 0;
    std::list<std::unique_ptr<NodeStream>> streams;
  };

  bool is_complete(const pb::JobView& job) const;
  void note_forgotten_tasks(const pb::JobView& array);
  void read(const pb::JobView& job);
  void advance(Reading& reading);
  void read_put_off();
  void for_each_stream(void (NodeStream::*step)());
  void update_stream(const pb::JobView& job, NodeStream& stream) const;
  void start_due_attempts(Reading& reading);
  void start_attempt(Reading& reading, const pb::Attempt& attempt);
  NodeStream& start_stream(Reading& reading, const StreamSource& source);
  void on_unreachable(const NodeStream& stream);
  void note_still_trying(const std::string& node, const std::string& why);

  Session& session_;
  OutputOptions options_;
  OutputFormatter formatter_;
  const OutputTail* printed_tail_ = nullptr;
  std::map<JobId, std::uint32_t> closed_before_tail_;  // The last attempt of each job that was over by then.
  std::map<JobId, Reading> readings_;
  // Tasks wait here while the reader is behind, so that a sweep does not cost thousands of connections.
  std::map<JobId, pb::JobView> put_off_;
  std::size_t streams_ = 0;
  std::set<JobId> catching_up_;  // The readings whose output is all there.
  std::uint32_t tasks_that_ran_ = 0;
  std::set<std::string> noted_nodes_;
  bool whole_ = true;
  bool is_asking_ = false;
  std::function<void(const std::string&)> on_blocked_;
  std::optional<SignalWatch> resizes_;
  Lifetime lifetime_;
};

}  // namespace sc
