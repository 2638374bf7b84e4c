#include "scored/keeper/contain/rank_container.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "libbase/exit_codes.hpp"
#include "libbase/os/abstract_socket.hpp"
#include "libbase/os/fd_passing.hpp"
#include "libbase/os/memory_file.hpp"
#include "libbase/os/process.hpp"
#include "libbase/os/random.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/container_handover.hpp"
#include "scored/container/docker_arguments.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

namespace sc {
namespace {

// Some storage drivers copy the whole image for each container.
constexpr Duration kStartLimit = 5min;
constexpr std::size_t kMaxWaitingSignals = 64;
// NVIDIA recommends this stack size for its images.
constexpr std::uint64_t kLeastStackBytes = 64 * kMiB;

std::uint64_t callers_limit(const pb::JobSpec& spec, int resource) {
  for (const pb::ResourceLimit& limit : spec.resource_limits()) {
    if (limit.resource() == resource) return limit.soft();
  }
  return 0;
}

// Returns whether the peer's pid still belongs to the peer's user. The kernel remembers who connected even
// after that process has gone and another user's process has taken its pid.
bool still_has_its_user(const ucred& peer) {
  struct stat process{};
  return stat(fmt::format("/proc/{}", peer.pid).c_str(), &process) == 0 && process.st_uid == peer.uid;
}

Result<Fd> store_words(const Words& words) {
  std::string bytes;
  for (const std::string& word : words) bytes.append(word).push_back('\0');
  return memory_file("words", bytes);
}

}  // namespace

Result<> RankContainer::start(const std::string& image, const Words& command, const Words& environment,
                              const cpu_set_t& cpus, RankStreams streams) {
  cpus_ = cpus;
  const pb::JobSpec& spec = launch_.spec();
  const Words extra_arguments(spec.container_arguments().begin(), spec.container_arguments().end());
  Words argv{sibling_program(kDockerProgram), "run", image, std::to_string(extra_arguments.size())};
  argv.insert(argv.end(), extra_arguments.begin(), extra_arguments.end());
  argv.insert(argv.end(), command.begin(), command.end());
  Words client_environment = environment;
  const Words kept(spec.folders().kept().begin(), spec.folders().kept().end());
  if (!kept.empty()) client_environment.push_back(fmt::format("{}={}", kKeptFoldersVariable, shell_join(kept)));
  if (auto listening = listen_for_entry(client_environment); !listening) return listening;
  if (auto started = client_.start(launcher_, argv, client_environment); !started) return started;
  variables_ = container_variables(environment, extra_arguments);
  streams_ = std::move(streams);
  state_ = State::kStarting;
  may_be_listed_ = true;
  return {};
}

Result<> RankContainer::listen_for_entry(Words& client_environment) {
  // The container is on the host's network, so it can reach this abstract name.
  const std::string name = fmt::format("@score/{}/container/{}/{:x}", launch_.job_id(), rank_, random_id());
  listener_.reset(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!listener_ || !AbstractName(name).bind(listener_.get()) || listen(listener_.get(), 16) != 0)
    return fail_errno("cannot make a socket for a container");
  token_ = fmt::format("{:016x}{:016x}", random_id(), random_id());
  client_environment.push_back(fmt::format("{}={}", kEntrySocketVariable, name));
  client_environment.push_back(fmt::format("{}={}", kEntryTokenVariable, token_));
  proof_ = random_id();
  client_environment.push_back(fmt::format("{}={}", kEntryProofVariable, proof_));
  return {};
}

void RankContainer::step(bool may_run, TimePoint now) {
  if (state_ != State::kStarting) return;
  starting_.set_running(may_run, now);
  if (may_run && entry_) {
    if (const auto handed = hand_over(); !handed) fail_to_start(pb::Failure::NODE, handed.error().message);
  } else if (now >= next_deadline()) {
    fail_to_start(pb::Failure::NODE, fmt::format("Docker has not started it in {}; see to dockerd there",
                                                 format_duration(kStartLimit)));
  }
}

TimePoint RankContainer::next_deadline() const {
  return state_ == State::kStarting ? starting_.reaches(kStartLimit) : kNever;
}

void RankContainer::watch(PollSet& ready) {
  client_.watch(ready);
  ready.add(caller_.get(), POLLIN, [this] { check_caller(); });
  ready.add(listener_.get(), POLLIN, [this] { accept_caller(); });
  ready.add(entry_.get(), POLLIN, [this] { read_report(); });
  ready.add(pidfd_.get(), POLLIN, [this] { on_gone(); });
}

void RankContainer::accept_caller() {
  Fd accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  const uid_t user = peer_of(accepted.get()).uid;
  if (user == launcher_.uid() || user == 0) caller_ = std::move(accepted);
}

void RankContainer::check_caller() {
  Fd caller = std::move(caller_);
  std::array<char, 64> shown{};
  if (recv(caller.get(), shown.data(), shown.size() - 1, 0) <= 0 || token_ != shown.data()) return;
  const ucred peer = peer_of(caller.get());
  const pid_t pid = peer.pid;
  // The pidfd is opened before the checks, so that they are about the very process that it watches.
  Fd pidfd = open_pidfd(pid);
  const int error = errno;
  if (pid <= 0 || kill(pid, 0) != 0 || !still_has_its_user(peer)) {
    return fail_to_start(
        pb::Failure::CANNOT_START,
        "scored could not stop it, for it has another user, or scored is in a container itself");
  }
  if (!pidfd) return fail_to_start(pb::Failure::NODE, "cannot watch it: " + errno_text(error));
  pidfd_ = std::move(pidfd);
  pid_ = pid;
  entry_ = std::move(caller);
  listener_.reset();
  handlers_.on_change();
}

// The user must own the streams, or opening /dev/stdout would be refused.
Result<> RankContainer::give_to_user(const RankStreams& streams) const {
  for (const Fd* stream : {&streams.input, &streams.output, &streams.errors}) {
    if (*stream && fchown(stream->get(), launcher_.uid(), static_cast<gid_t>(-1)) != 0)
      return fail_errno("cannot give the user the streams");
  }
  return {};
}

Result<> RankContainer::hand_over() {
  const auto variables = store_words(variables_);
  if (!variables) return fail(variables.error());
  if (auto given = give_to_user(streams_); !given) return given;
  if (!streams_.input) streams_.input.reset(open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::vector<int> descriptors{variables->get(), streams_.input.get(), streams_.output.get(),
                               streams_.errors.get()};
  for (const Fd* socket : {&streams_.pmi, &streams_.warm}) {
    if (*socket) descriptors.push_back(socket->get());
  }
  const pb::JobSpec& spec = launch_.spec();
  Handover handover{spec.umask(),
                    {streams_.pmi ? kRankPmiFd : kRankWarmFd, kRankWarmFd},
                    proof_,
                    callers_limit(spec, RLIMIT_NOFILE),
                    std::max(callers_limit(spec, RLIMIT_STACK), kLeastStackBytes),
                    cpus_};
  if (!send_with_fds(entry_.get(), bytes_of(handover), descriptors))
    return fail_errno("cannot hand the rank over");
  streams_ = {};
  state_ = State::kRunning;
  for (const char signal : waiting_signals_) signal_rank(signal);
  return {};
}

void RankContainer::signal_rank(int signal) {
  const auto number = static_cast<char>(signal);
  if (state_ == State::kRunning) send(entry_.get(), &number, 1, MSG_NOSIGNAL);
  if (state_ == State::kStarting && waiting_signals_.size() < kMaxWaitingSignals) waiting_signals_ += number;
}

void RankContainer::start_tracer(const Fd& socket) {
  Errand errand = Errand::kTrace;
  send_with_fds(entry_.get(), bytes_of(errand), {socket.get()});
}

Result<> RankContainer::start_shell(const Words& command, const Words& environment,
                                    const RankStreams& streams) {
  const auto& extra_arguments = launch_.spec().container_arguments();
  const auto variables =
      store_words(container_variables(environment, {extra_arguments.begin(), extra_arguments.end()}));
  const auto words = store_words(command);
  if (!variables || !words) return fail("there is no memory for its variables");
  if (auto given = give_to_user(streams); !given) return given;
  Errand errand = Errand::kShell;
  const std::vector files{variables->get(),     streams.input.get(), streams.output.get(),
                          streams.errors.get(), streams.pmi.get(),   words->get()};
  if (!send_with_fds(entry_.get(), bytes_of(errand), files))
    return fail_errno("cannot reach the rank's container");
  return {};
}

void RankContainer::read_report() {
  RankReport report;
  const ssize_t count = recv(entry_.get(), &report, sizeof report, 0);
  // An error means only that scentry left a signal unread, and its reports may still follow.
  if (count == 0) entry_.reset();
  if (count != sizeof report) return;
  if (report.exec_error == 0) return end_rank(report.wait_status);
  report.program.back() = '\0';
  const bool missing = report.exec_error == ENOENT;
  const std::string what_is_missing =
      report.program_exists
          ? "the file is there, but the interpreter or loader that it names is not; check its #! line"
          : describe_missing_command(launch_.spec());
  const int exit_code = missing ? kExitNotFound : kExitNotExecutable;
  handlers_.on_failure(
      make_failure(pb::Failure::CANNOT_START, exit_code,
                   fmt::format("cannot run {} in the image {} on {}: {}", printable(report.program.data()),
                               printable(launch_.spec().container_image(), 500), launch_.node(),
                               missing ? what_is_missing : errno_text(report.exec_error)),
                   to_stamp(boot_now())));
  // The keeper explains a script's faults when its rank exits, and the coming stop could kill this one first.
  end_rank(W_EXITCODE(exit_code, 0));
}

// Handles the exit of the container's first process. That process ends last, so the whole container is gone.
void RankContainer::on_gone() {
  constexpr int kMaxUnreadReports = 3;
  for (int count = 0; count < kMaxUnreadReports && entry_; ++count) read_report();
  entry_.reset();
  pidfd_.reset();
  pid_ = 0;
  end_rank(SIGKILL);
  handlers_.on_change();
}

void RankContainer::on_child_exit(pid_t pid, int wait_status) {
  if (pid != client_.pid()) return;
  const std::string how = client_.on_exit(wait_status);
  // Once scentry has connected, the container no longer depends on the Docker client.
  const bool too_early = state_ == State::kStarting && pid_ == 0;
  // A client that ends by itself has waited until Docker removed the container.
  may_be_listed_ = too_early ? !WIFEXITED(wait_status) : !how.empty();
  if (!too_early) return;
  fail_to_start(pb::Failure::CANNOT_START,
                how.empty() ? "docker did not wait for it; drop --detach from --container-arg" : cause_of(how));
}

void RankContainer::fail_to_start(pb::Failure::Kind kind, std::string_view why) {
  handlers_.on_failure(make_failure(kind, kExitRuntime,
                                    fmt::format("cannot start the container of {} on {}: {}",
                                                name_rank(launch_.role_name(), rank_), launch_.node(), why),
                                    to_stamp(boot_now())));
  call_off();
}

void RankContainer::call_off() {
  if (state_ != State::kStarting) return;
  entry_.reset();
  client_.kill();
  end_rank(SIGKILL);
}

void RankContainer::end_rank(int wait_status) {
  if (state_ == State::kOver) return;
  state_ = State::kOver;
  listener_.reset();
  caller_.reset();
  streams_ = {};
  handlers_.on_rank_exit(wait_status);
}

}  // namespace sc
