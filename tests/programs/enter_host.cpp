// enter_host HOST COMMAND...: runs a command on one of a test's hosts as ssh would, but at almost no cost. That
// is the best case for a launcher.
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  constexpr int kFailed = 255;
  if (argc < 3) return kFailed;
  const auto folder = std::filesystem::current_path();
  for (const char* kind : {"net", "uts", "mnt"}) {
    if (setns(open((folder / "namespaces" / argv[1] / kind).c_str(), O_RDONLY | O_CLOEXEC), 0) != 0)
      return kFailed;
  }
  std::filesystem::current_path(folder);

  // Hydra's command needs no shell, since it only puts quotes around its program.
  if (std::string program = argv[2]; program.starts_with("\"/") && program.ends_with('"')) {
    std::erase(program, '"');
    execv(program.c_str(), argv + 2);
    return kFailed;
  }
  std::string command;
  for (const char* word : std::vector(argv + 2, argv + argc)) command.append(word).append(" ");
  execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  return kFailed;
}
