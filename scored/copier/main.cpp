// The main file of sccopy. A keeper runs it, as the job's user, beside the ranks of a job with --send or
// --keep.
#include <sys/stat.h>

#include <csignal>

#include "libbase/exit_codes.hpp"
#include "libcomm/auth/identity.hpp"
#include "scored/copier/copier.hpp"

namespace sc {
namespace {

Result<> copy(KeeperLine& keeper) {
  while (!keeper.start().has_launch()) {
    if (auto waited = keeper.wait(kNever); !waited) return waited;
  }
  const pb::Launch& launch = keeper.start().launch();
  const auto credentials =
      Credentials::from_ticket({copies_identity(launch.spec().user().name()), launch.copies().ticket_key()});
  if (!credentials) return fail(credentials.error());
  return Copier(keeper, *credentials).run();
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "--version")
    return sc::write_all(STDOUT_FILENO, "sccopy " SCOREWATCH_VERSION "\n") ? 0 : sc::kExitFailure;
  struct stat input{};
  if (argc != 1 || fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    (void)sc::write_all(STDERR_FILENO, "sccopy: the keeper starts this program; see `score run --keep`\n");
    return sc::kExitUsage;
  }
  // The stop signal goes to every process of the job, and this one has work to do after it.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  // The job's umask may forbid anything, but its user must be able to use the folders that are made here.
  umask(umask(0) & (S_IRWXG | S_IRWXO));

  sc::KeeperLine keeper(STDIN_FILENO);
  const auto copied = sc::copy(keeper);
  if (copied) return 0;
  sc::pb::FromCopier message;
  message.set_failure(copied.error().message);
  keeper.send(message);
  return sc::kExitFailure;
} catch (const std::exception& error) {
  (void)sc::write_all(STDERR_FILENO, error.what());
  return sc::kExitFailure;
}
