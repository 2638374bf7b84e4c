#include "score/run/caller_context.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include "libbase/os/account.hpp"
#include "libbase/os/process.hpp"
#include "libcomm/job/job_variables.hpp"

namespace sc {
namespace {

// Prefers $PWD, which keeps the user's symbolic links. Those are likelier to exist on other nodes.
Result<Path> working_directory() {
  std::error_code error;
  Path named = environment_value("PWD");
  if (named.is_absolute() && std::filesystem::equivalent(named, ".", error)) return named;
  Path real = std::filesystem::current_path(error);
  if (error) return fail("cannot name the current folder: {}; change to one that exists", error.message());
  return real;
}

}  // namespace

Result<> add_caller_context(pb::JobSpec& spec) {
  const auto directory = working_directory();
  if (!directory) return fail(directory.error());
  spec.set_directory(directory->native());
  const mode_t mask = umask(0);
  umask(mask);
  spec.set_umask(mask);
  for (auto& entry : own_environment()) {
    if (!entry.starts_with("SCORE_SUBMIT_")) spec.add_environment(std::move(entry));
  }
  spec.add_environment(fmt::format("{}={}", kSubmitHostVariable, host_name()));
  spec.add_environment(fmt::format("{}={}", kSubmitUserVariable, user_name(geteuid())));
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit own{};
    if (getrlimit(resource, &own) != 0) continue;
    pb::ResourceLimit& limit = *spec.add_resource_limits();
    limit.set_resource(resource);
    limit.set_soft(own.rlim_cur);
    limit.set_hard(own.rlim_max);
  }
  return {};
}

}  // namespace sc
