#include "score/surroundings.hpp"

#include <sys/stat.h>

#include "libbase/process.hpp"

namespace sc {
namespace {

// $PWD keeps the symbolic links that the user came through, which are likelier to exist on other nodes.
Result<Path> working_directory() {
  std::error_code error;
  Path named = environment_value("PWD");
  if (named.is_absolute() && std::filesystem::equivalent(named, ".", error)) return named;
  Path real = std::filesystem::current_path(error);
  if (error) return fail("cannot name the current folder: {}; change to one that exists", error.message());
  return real;
}

}  // namespace

Result<pb::JobSpec> add_surroundings(pb::JobSpec spec) {
  const auto directory = working_directory();
  if (!directory) return fail(directory.error());
  spec.set_directory(directory->native());
  const mode_t mask = umask(0);
  umask(mask);
  spec.set_umask(mask);
  for (auto& entry : own_environment()) spec.add_environment(std::move(entry));
  return spec;
}

}  // namespace sc
