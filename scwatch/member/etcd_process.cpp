#include "scwatch/member/etcd_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <ranges>

#include "libbase/os/memory_file.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/channel/transport.hpp"
#include "libcomm/tcp/tcp.hpp"
#include "scwatch/member/etcd_access.hpp"

namespace sc {
namespace {

constexpr Duration kKillWait = 5s;
constexpr off_t kMaxOutputBytes = 256 * kKiB;
// These are spelled out, because some kernels' <linux/ioprio.h> is not valid C++.
constexpr int kIoPriorityOfProcess = 1;
constexpr int kHighestBestEffortIoPriority = 2 << 13;

std::string url_of(const Address& address) { return "https://" + address.text(); }

// etcd is configured through variables, because a release warns of one that it does not know, while it would
// exit on such a flag. The child has the authority as descriptor 3, and its certificate and key as 4.
Words settings_for(const EtcdLaunch& launch) {
  const bool is_private = std::ranges::all_of(launch.addresses, &Address::is_loopback);
  const Address listen{is_private ? local_endpoint(launch.addresses).host : "0.0.0.0",
                       launch.addresses.front().port};
  const Words own_urls = peer_urls_of(launch.addresses);
  Words members = launch.members;
  if (members.empty()) {
    for (const std::string& url : own_urls) members.push_back(launch.name + "=" + url);
  }
  const auto election_ms = launch.election_timeout / 1ms;
  Words settings{
      "ETCD_NAME=" + launch.name,
      "ETCD_DATA_DIR=" + launch.folder.native(),
      "ETCD_LISTEN_CLIENT_URLS=" + url_of(etcd_client_address(listen)),
      "ETCD_LISTEN_PEER_URLS=" + url_of(etcd_peer_address(listen)),
      "ETCD_ADVERTISE_CLIENT_URLS=" + url_of(etcd_client_address(launch.addresses.front())),
      "ETCD_INITIAL_ADVERTISE_PEER_URLS=" + join(own_urls, ","),
      "ETCD_INITIAL_CLUSTER=" + join(members, ","),
      fmt::format("ETCD_INITIAL_CLUSTER_STATE={}",
                  launch.mode == EtcdLaunch::Mode::kFound ? "new" : "existing"),
      fmt::format("ETCD_FORCE_NEW_CLUSTER={}", launch.mode == EtcdLaunch::Mode::kSalvage),
      fmt::format("ETCD_ELECTION_TIMEOUT={}", election_ms),
      fmt::format("ETCD_HEARTBEAT_INTERVAL={}", election_ms / 10),
      // A member that was cut off must not disturb the others when it returns.
      "ETCD_PRE_VOTE=true",
      // Members join as learners, which is safe. The check would only make each join wait for five seconds.
      "ETCD_STRICT_RECONFIG_CHECK=false",
      // A host with several networks may call from an address that the config does not list.
      "ETCD_EXPERIMENTAL_PEER_SKIP_CLIENT_SAN_VERIFICATION=true",
      // These bound its memory and its disk.
      "ETCD_SNAPSHOT_COUNT=1000",
      "ETCD_MAX_WALS=2",
      "ETCD_MAX_SNAPSHOTS=2",
      "ETCD_AUTO_COMPACTION_MODE=revision",
      "ETCD_AUTO_COMPACTION_RETENTION=100",
      fmt::format("ETCD_QUOTA_BACKEND_BYTES={}", 8192 * kMiB),
      "GOMAXPROCS=2",
      "ETCD_LOGGER=zap",
      "ETCD_LOG_LEVEL=error",
      "ETCD_LOG_OUTPUTS=stderr",
#ifdef __aarch64__
      "ETCD_UNSUPPORTED_ARCH=arm64",
#endif
  };
  for (const std::string_view side : {"", "PEER_"}) {
    for (const std::string_view setting : {"CLIENT_CERT_AUTH=true", "TRUSTED_CA_FILE=/proc/self/fd/3",
                                           "CERT_FILE=/proc/self/fd/4", "KEY_FILE=/proc/self/fd/4"})
      settings.push_back(fmt::format("ETCD_{}{}", side, setting));
  }
  return settings;
}

// Runs in the child of a process with threads, so it makes only system calls. `fds` become 0, 1, 2 and so on.
[[noreturn]] void become_etcd(pid_t parent, std::array<int, 5> fds, char* const* argv,
                              char* const* environment) {
  constexpr int kCount = 5;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  setsid();
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  // Jobs that use every core and saturate the disk must not starve it. Only root may raise the first.
  setpriority(PRIO_PROCESS, 0, -10);
  syscall(SYS_ioprio_set, kIoPriorityOfProcess, 0, kHighestBestEffortIoPriority);
  for (int& fd : fds) fd = fcntl(fd, F_DUPFD, kCount);
  for (int target = 0; const int fd : fds) {
    dup2(fd, target);
    ++target;
  }
  close_range(kCount, ~0U, 0);
  execve(argv[0], argv, environment);
  _exit(1);
}

bool ends_within(const Fd& process, Duration wait) {
  pollfd ended{process.get(), POLLIN, 0};
  return poll(&ended, 1, static_cast<int>(wait / 1ms)) > 0;
}

}  // namespace

Result<Path> find_etcd() {
  if (Path ours = sibling_program("scetcd"); ours.is_absolute()) return ours;
  const std::string folders = environment_value("PATH");
  for (const Path folder : split(folders, ':')) {
    if (folder.is_absolute() && access((folder / "etcd").c_str(), X_OK) == 0) return folder / "etcd";
  }
  return fail(
      "several watchers need etcd, but there is no scetcd beside {} and no etcd on PATH; install "
      "Scorewatch's package, or build it with scripts/build",
      own_program().native());
}

Words peer_urls_of(const std::vector<Address>& addresses) {
  Words urls;
  for (const Address& address : addresses) urls.push_back(url_of(etcd_peer_address(address)));
  std::ranges::sort(urls);
  return urls;
}

Result<Address> find_spare_ports() {
  EventLoop unused;
  for (int tries = 0; tries < 100; ++tries) {
    const auto any = listen_tcp(unused, {"127.0.0.1", 0});
    if (!any) return fail(any.error());
    Address base{"127.0.0.1", (*any)->port()};
    if (base.port < UINT16_MAX - 2 && check_new_ports({}, {etcd_client_address(base), etcd_peer_address(base)}))
      return base;
  }
  return fail("found no free ports on which to run etcd");
}

Result<std::unique_ptr<EtcdProcess>> EtcdProcess::start(const EtcdLaunch& launch) {
  const auto program = find_etcd();
  if (!program) return fail(program.error());
  const auto authority = memory_file("etcd authority", launch.access.authority);
  const auto identity = memory_file("etcd identity", launch.access.certificate + launch.access.private_key);
  auto output = memory_file("etcd output", "");
  if (!authority || !identity || !output) return fail_errno("cannot start etcd");
  fcntl(output->get(), F_SETFL, O_APPEND);
  const Words arguments{program->native()};
  const Words settings = settings_for(launch);
  const std::vector<char*> argv = c_array(arguments);
  const std::vector<char*> environment = c_array(settings);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return fail_errno("cannot start etcd");
  if (child == 0) {
    become_etcd(parent, {output->get(), output->get(), output->get(), authority->get(), identity->get()},
                argv.data(), environment.data());
  }
  Fd process = open_pidfd(child);
  if (!process) return fail_errno("cannot start {}", program->native());
  return std::unique_ptr<EtcdProcess>(new EtcdProcess(std::move(process), std::move(*output)));
}

EtcdProcess::~EtcdProcess() {
  syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
  ends_within(process_, kKillWait);
}

bool EtcdProcess::has_ended() const { return ends_within(process_, 0s); }

void EtcdProcess::trim_output() const {
  if (lseek(output_.get(), 0, SEEK_END) < kMaxOutputBytes) return;
  [[maybe_unused]] const int ignored = ftruncate(output_.get(), 0);
}

std::string EtcdProcess::last_words() const {
  lseek(output_.get(), 0, SEEK_SET);
  const std::string output = read_to_end(output_.get(), 16 * kMiB).value_or("");
  // Its log is JSON, in which the cause lies between "msg" and the stack. A panic is followed by a stack too.
  for (const std::string_view line : split(output, '\n') | std::views::reverse) {
    if (line.starts_with("panic:")) return printable(line, 400);
    const auto message = line.find(R"("msg":)");
    if (message == std::string_view::npos) continue;
    return printable(line.substr(message, line.find(R"(,"stacktrace")") - message), 400);
  }
  return output.empty() ? "it printed nothing" : printable(trim(output), 400);
}

Result<> EtcdProcess::await_start(EtcdClient& client, Duration limit) const {
  for (const TimePoint deadline = boot_now() + limit; boot_now() < deadline;) {
    if (ends_within(process_, 20ms)) return fail("etcd has ended: {}", last_words());
    if (client.status(1s)) return {};
  }
  return fail("etcd has not started within {}", format_duration(limit));
}

}  // namespace sc
