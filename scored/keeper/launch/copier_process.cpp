#include "scored/keeper/launch/copier_process.hpp"

#include <sys/socket.h>

#include "libbase/os/process.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/job_variables.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/attempt/copy_area.hpp"
#include "scored/attempt/job_account.hpp"

namespace sc {

Result<Path> prepare_job_folder(const pb::Launch& launch, const std::optional<Account>& account,
                                pb::JobSpec& spec) {
  const auto area = make_user_area(launch.copies().copy_dir(), launch.node(), spec.user().name(), account);
  if (!area) return fail(area.error());
  Path folder = job_folder_in(*area, spec.folders().key());
  const Path work = work_folder_in(folder);
  Result<> made;
  run_as(account, [&] { made = make_private_folder(spec.folders().has_sent() ? work : folder); });
  if (!made) return fail(made.error());
  if (!spec.folders().has_sent()) return folder;

  spec.set_directory(work.native());
  Variables variables = parse_variables(spec.environment());
  variables["PWD"] = work.native();
  const Words entries = to_entries(variables);
  spec.mutable_environment()->Assign(entries.begin(), entries.end());
  return folder;
}

Result<> CopierProcess::start(const RankLauncher& launcher, const pb::Launch& launch, const Path& job_folder) {
  const Path program = sibling_program("sccopy");
  if (!program.is_absolute()) return fail("finds no sccopy beside {}; copy it there", own_program().native());
  auto sockets = make_socket_pair(SOCK_STREAM);
  if (!sockets) return fail(sockets.error());
  socket_ = std::move(sockets->ours);
  link_.emplace(socket_.get());

  pb::ToCopier message;
  *message.mutable_start()->mutable_launch() = launch;
  message.mutable_start()->mutable_launch()->mutable_spec()->clear_environment();
  message.mutable_start()->set_job_folder(job_folder.native());
  send(message);
  if (orders_.has_orders()) send(orders_);
  const std::string mark = attempt_mark(AttemptId{launch.attempt_id()}, launch.node());
  const Words environment{fmt::format("{}={}", kMarkVariable, mark),
                          "LD_LIBRARY_PATH=" + environment_value("LD_LIBRARY_PATH")};
  return process_.start(launcher, {program}, environment, {}, std::move(sockets->theirs));
}

void CopierProcess::give_orders(const pb::CopyOrders& orders) {
  if (same_message(orders, orders_.orders())) return;
  *orders_.mutable_orders() = orders;
  send(orders_);
}

void CopierProcess::send(const pb::ToCopier& message) {
  if (link_) link_->send(message);
}

void CopierProcess::watch(PollSet& ready) {
  process_.watch(ready);
  if (!link_) return;
  ready.add(socket_.get(), link_->has_unsent() ? POLLIN | POLLOUT : POLLIN, [this] { receive(1); });
}

void CopierProcess::receive(int max_reads) {
  if (!link_) return;
  link_->flush();
  const auto take = [this](std::string_view bytes) {
    if (pb::FromCopier message; parse_message(bytes, message)) on_message_(message);
  };
  if (!link_->receive(take, max_reads)) link_.reset();
}

std::optional<std::string> CopierProcess::on_child_exit(pid_t pid, int wait_status) {
  if (pid != process_.pid()) return {};
  // Its last messages may have its final part, or the reason for its failure.
  constexpr int kLastMessageReads = 16;
  receive(kLastMessageReads);
  link_.reset();
  return process_.on_exit(wait_status);
}

}  // namespace sc
