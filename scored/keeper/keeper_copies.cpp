// The keeper's part in --send and --keep, which is to run sccopy and pass its messages on.
#include "libbase/exit_codes.hpp"
#include "libcomm/job/job_spec.hpp"
#include "scored/keeper/keeper.hpp"

namespace sc {

void Keeper::steer_copier(CopierSteps::Step step) {
  if (step == CopierSteps::Step::kKill) return copier_.kill();
  if (step == CopierSteps::Step::kStart) {
    const auto started = copier_.start(*launcher_, launch_, job_folder_);
    if (started) return;
    give_up(started.error());
    core_.on_copier_exit("", boot_now());
    // No SIGCHLD will come.
    return reap();
  }
  pb::ToCopier message;
  if (step == CopierSteps::Step::kLook) {
    message.set_look(true);
  } else if (step == CopierSteps::Step::kFinishIfUnchanged) {
    message.set_finish_if_unchanged(true);
  } else {
    message.set_finish(true);
  }
  copier_.send(message);
}

void Keeper::on_copier_message(const pb::FromCopier& message) {
  if (message.has_note()) note(message.note());
  if (message.has_is_settled()) core_.on_copier_looked(message.is_settled());
  if (message.has_failure())
    core_.on_failure(make_failure(pb::Failure::NODE, kExitRuntime, message.failure(), to_stamp(boot_now())));
  if (message.has_report()) copy_report_ = message.report();
}

}  // namespace sc
