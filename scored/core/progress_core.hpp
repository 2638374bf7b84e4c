// Times the progress of one node's ranks, and paces the probe. The watcher, which hears from every node,
// decides whether the job hangs. Knows no process or clock.
#pragma once

#include <optional>
#include <vector>

#include "libbase/time/stopwatch.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

class ProgressCore {
 public:
  enum class ProbeStep : std::uint8_t { kNone, kStart, kKill };

  ProgressCore(const pb::Launch& launch, std::uint32_t first_rank);

  // Time stands still while the ranks are frozen, or wait for a slow reader of their output.
  void set_running(bool running, TimePoint now) { clock_.set_running(running, now); }
  // Output, or a line of it that matches, if the job has a pattern.
  void on_output(TimePoint now);
  // One sd_notify datagram: lines such as READY=1.
  void on_notice(std::uint32_t local_rank, std::string_view message, TimePoint now);
  void on_rank_exit(std::uint32_t local_rank, TimePoint now);
  // `failure` is empty if the probe succeeded.
  void on_probe_exit(std::string failure, TimePoint now);

  // The caller answers kStart, and so kKill too, with one on_probe_exit().
  ProbeStep next_probe_step(TimePoint now);
  pb::Progress report(TimePoint now) const;
  TimePoint next_deadline(TimePoint now) const;

 private:
  // All moments are readings of the stopwatch.
  static constexpr Duration kNoMoment = Duration::max();
  struct Rank {
    Duration due = kNoMoment;  // of its next message
    bool heard = false;
    bool released = false;
    bool gave_up = false;
  };

  void on_progress(TimePoint now);
  Duration hang_deadline(Duration from) const { return hang_timeout_ > 0s ? from + hang_timeout_ : kNoMoment; }
  std::string describe_silence(std::uint32_t local_rank) const;

  std::string node_;
  std::uint32_t first_rank_;
  Duration hang_timeout_;
  Duration startup_timeout_;
  bool output_counts_;
  bool notices_count_;

  Stopwatch clock_;
  Duration progress_due_;
  bool seen_ = false;
  bool has_watchdog_;
  std::vector<Rank> ranks_;

  Duration probe_limit_;
  Duration probe_due_;  // to start, or if it runs, to be killed
  bool probe_runs_ = false;
  bool probe_killed_ = false;
  std::string probe_failure_;
};

}  // namespace sc
