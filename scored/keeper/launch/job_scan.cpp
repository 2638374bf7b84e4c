#include "scored/keeper/launch/job_scan.hpp"

#include <thread>

#include "libcomm/job/job_variables.hpp"
#include "scored/attempt/job_account.hpp"
#include "scored/keeper/launch/host_variables.hpp"

namespace sc {
namespace {

JobFindings scan(const pb::JobSpec& spec, uid_t uid) {
  Variables variables = users_variables(spec);
  const Words argv(spec.argv().begin(), spec.argv().end());
  const bool on_host = spec.container_image().empty();
  JobFindings found{inspect_command(argv, spec.directory(), variables),
                    check_script(argv, spec.directory(), variables, on_host)};
  // A container's program is not among this host's files, though its scripts may be.
  if (!on_host || spec.mpi() != pb::JobSpec::MPI_AUTO)
    found.command.mpi = spec.mpi() == pb::JobSpec::MPI_PMIX ? MpiKind::kOpenMpi : MpiKind::kUnknown;
  if (to_lower(spec.container_image()).find("jax") != std::string::npos) found.command.uses_jax = true;

  if (const std::string named = value_of(variables, "NCCL_CONF_FILE"); !named.empty())
    variables["NCCL_CONF_FILE"] = Path(spec.directory()) / named;
  found.settings = read_nccl_settings(variables, find_login(uid).home);
  if (on_host) found.settings.merge(read_open_mpi_settings(variables, found.command.open_mpi_prefix));
  return found;
}

}  // namespace

JobScan::JobScan(const pb::JobSpec& spec, const RankLauncher& launcher) {
  std::thread([shared = shared_, spec, account = launcher.account(), uid = launcher.uid()] {
    if (account) use_files_as(*account);
    shared->findings = scan(spec, uid);
    shared->done = true;
    shared->bell.ring();
  }).detach();
}

}  // namespace sc
