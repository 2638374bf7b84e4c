// The life of sccopy. It restores the job's folders, answers the watcher's rounds while the ranks run, and
// makes a last part when they have ended well. It does one thing at a time and may block, since nothing else
// waits on its process.
#pragma once

#include "scored/copier/keep_callers.hpp"
#include "scored/copier/keeper_line.hpp"
#include "scored/copier/part_maker.hpp"
#include "scored/copier/stray_files.hpp"

namespace sc {

class Copier {
 public:
  // The keeper's start message must have come.
  Copier(KeeperLine& keeper, const Credentials& credentials);

  // An error is a whole sentence, which becomes the attempt's failure.
  Result<> run();

 private:
  // What a part holds, for when the watcher has committed it.
  struct Answer {
    std::uint32_t round = 0;
    std::uint64_t epoch = 0;
    std::uint64_t log_epoch = 0;
    std::size_t callers = 0;
  };

  Result<> restore();
  Result<> follow_ranks();
  Result<> finish();

  void look();
  TimePoint signal_time(bool is_settled, bool is_quiet) const;
  void look_before_signal();
  bool is_as_before_signal();
  bool has_news() const;
  void publish();
  void take_outcome();
  void answer_round();
  Result<pb::Part> make_part(Answer& answer);
  void on_round_failed(const Error& error);
  void report_final_part(const pb::Part& part, const Result<>& copied);
  Result<> await_closed_files(Duration limit);
  Result<> await_quiet();
  Result<> await_partner(pb::Part& part);
  void flush();
  Result<> pause(TimePoint until);
  Result<> tick();

  KeeperLine& keeper_;
  JobFolders folders_;
  EventLoop loop_;
  StoreAccess access_;
  CopyProgress progress_;
  PartMaker maker_;
  StrayFiles strays_;
  QuietWatch watch_;
  KeepCallers callers_;
  TimePoint next_look_;
  std::string look_trouble_;
  bool may_be_torn_ = false;  // The stop signal has come in the middle of a save.
  TimePoint look_asked_at_;
  TimePoint signal_look_due_ = kNever;
  std::uint64_t quiet_at_signal_ = 0;  // The folders' epoch at the stop signal, or 0 if they were not quiet.

  // The round that is being answered. Its folders must stay at `quiet_epoch_` until `quiet_until_`.
  std::uint32_t round_ = 0;
  std::uint64_t quiet_epoch_ = 0;
  TimePoint quiet_until_ = kNever;

  Answer pending_;
  Answer saved_;
  TimePoint saved_at_;
  unsigned failed_rounds_ = 0;  // Those in a row that this node could not answer.
  unsigned void_rounds_ = 0;    // Those in a row that a waiting `score keep` has seen come to nothing.
  TimePoint rest_until_;
  std::string round_trouble_;
};

}  // namespace sc
