// scdocker talks to Docker or Podman for a keeper, as the job's user and with a rank's variables. Everything
// that it does can block, so the keeper only starts it and holds it to a deadline. If it fails, its last line
// says why.
//
//   scdocker run IMAGE COUNT ARGUMENT... COMMAND...   runs a rank's container, with COUNT arguments for Docker
//   scdocker find IMAGE FD                            sends the image's id and digest to the descriptor FD
//   scdocker fetch IMAGE FD                           does the same, but pulls a missing image first
//   scdocker remove                                   removes the attempt's containers

#include <algorithm>
#include <thread>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "libbase/text/shell_split.hpp"
#include "libbase/time/backoff.hpp"
#include "libcomm/proto/frame.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/attempt/container_handover.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/container/container_host.hpp"
#include "scored/container/docker_client.hpp"
#include "scored/container/images.hpp"

namespace sc {
namespace {

// The keeper retains only a little more than this of what scdocker prints.
constexpr std::size_t kMaxErrorBytes = 280;

Result<Words> entrypoint_of(const std::string& image) {
  const auto answer =
      ask_docker({"image", "inspect", R"(--format={{range .Config.Entrypoint}}{{printf "%s\x00" .}}{{end}})",
                  "--", image});
  if (!answer) return fail(answer.error());
  const auto words = split(*answer, '\0');
  return Words(words.begin(), words.end() - 1);
}

std::string own_mark() { return environment_value(std::string(kMarkVariable).c_str()); }

// Returns the working directory by the name that the user knows, which may lead through a symbolic link.
std::string working_directory() {
  std::error_code error;
  const std::string named = environment_value("PWD");
  return named.starts_with('/') && std::filesystem::equivalent(named, ".", error)
             ? named
             : std::filesystem::current_path(error).native();
}

// Without a mount, what a rank saves to such a folder would vanish with its container.
Words find_kept_elsewhere(const Path& directory) {
  std::error_code ignored;
  const Path real_directory = std::filesystem::weakly_canonical(directory, ignored);
  const auto is_below = [](const Path& inner, const Path& outer) {
    return (inner / "").native().starts_with((outer / "").native());
  };
  Words folders;
  for (const std::string& kept : shell_split(environment_value(kKeptFoldersVariable)).value_or(Words())) {
    const Path named = (directory / kept).lexically_normal();
    const Path real = std::filesystem::weakly_canonical(named, ignored);
    if (!is_below(named, directory)) {
      folders.push_back(named);
    } else if (!is_below(real, real_directory)) {
      folders.push_back(real);
    }
  }
  return folders;
}

Result<> run_container(ContainerPlan plan) {
  const Path entry_program = sibling_program(kEntryProgram);
  if (!entry_program.is_absolute())
    return fail("{} is not installed beside {}", kEntryProgram, own_program().native());
  auto entrypoint = entrypoint_of(plan.image);
  if (!entrypoint) return fail(entrypoint.error());
  plan.image_entrypoint = std::move(*entrypoint);
  // An entry point may do anything, so it must not run beside the attempt that is alive.
  if (environment_value("SCORE_WARM_ROLE") == "stand by" && !entrypoint_to_run(plan).empty())
    return fail("a standby may not run an ENTRYPOINT; drop it with --container-arg --entrypoint=");
  plan.mark = own_mark();
  plan.entry_program = entry_program;
  plan.directory = working_directory();
  plan.kept_elsewhere = find_kept_elsewhere(plan.directory);
  const auto ran = call_docker(docker_run_arguments(plan, inspect_host(docker_engine().engine)));
  if (ran) return {};
  if (ran.error().message.find("unresolvable CDI") == std::string::npos) return fail(ran.error());
  return fail(
      "Podman does not know the GPUs there; run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`");
}

Result<> remove_containers() {
  constexpr unsigned kTries = 20;
  constexpr Backoff kPause{20ms, 1s};
  Result<std::string> removed;
  for (unsigned tries = 0; tries < kTries; ++tries) {
    const auto listed = ask_docker(
        {"ps", "--all", "--quiet", fmt::format("--filter=label={}={}", kContainerLabel, own_mark())});
    if (!listed) return fail(listed.error());
    if (trim(*listed).empty()) return {};
    Words arguments{"rm", "--force", "--volumes"};
    for (const auto id : split(trim(*listed), '\n')) arguments.emplace_back(id);
    // The removal fails while Docker is removing the same container by itself, so it is tried again.
    removed = call_docker(arguments);
    if (!removed) std::this_thread::sleep_for(kPause.delay(tries));
  }
  return fail(removed ? Error{"Docker still lists them"} : removed.error());
}

Result<> tell_of_image(bool may_pull, const std::string& reference, int keeper) {
  pb::FromDocker message;
  const auto note = [&](std::string text) {
    message.set_note(std::move(text));
    (void)write_all(keeper, encode_frame(message));
  };
  const auto image = may_pull ? fetch_image(reference, note) : find_image(reference);
  if (!image) return fail(image.error());
  *message.mutable_image() = *image;
  return write_all(keeper, encode_frame(message));
}

Result<> obey(const Words& words) {
  if (words == Words{"--version"}) return write_all(STDOUT_FILENO, "scdocker " SCOREWATCH_VERSION "\n");
  if (words == Words{"remove"} && !own_mark().empty()) return remove_containers();
  if (words.size() == 3 && (words[0] == "find" || words[0] == "fetch"))
    return tell_of_image(words[0] == "fetch", words[1], parse_number<int>(words[2]).value_or(-1));
  const auto count =
      words.size() > 3 && words[0] == "run" ? parse_number<std::uint16_t>(words[2]) : std::nullopt;
  if (!count || *count >= words.size() - 3) return fail("scdocker is started by `score run --container`");
  const auto command = words.begin() + 3 + *count;
  return run_container(
      {.image = words[1], .extra_arguments = {words.begin() + 3, command}, .command = {command, words.end()}});
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  const auto outcome = sc::obey({argv + 1, argv + argc});
  if (outcome) return 0;
  (void)sc::write_all(STDERR_FILENO, sc::printable(outcome.error().message, sc::kMaxErrorBytes) + "\n");
  return sc::kExitRuntime;
} catch (const std::exception&) {
  return sc::kExitRuntime;
}
