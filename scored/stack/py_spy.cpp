#include "scored/stack/py_spy.hpp"

#include <nlohmann/json.hpp>

#include "libbase/os/process.hpp"
#include "scored/stack/lent_memory.hpp"

namespace sc {
namespace {

// A program that runs on while it is read can change under py-spy's eyes, which then gives up.
constexpr int kTries = 3;
constexpr std::size_t kMaxPythonFrames = 256;

bool is_installed_module(std::string_view file) {
  constexpr auto kNowhere = std::string_view::npos;
  return file.starts_with("<frozen") || file.find("/lib/python") != kNowhere ||
         file.find("/lib64/python") != kNowhere || file.find("-packages/") != kNowhere;
}

std::string text_at(const nlohmann::json& object, const char* key) {
  return object.at(key).is_string() ? object.at(key).get<std::string>() : "";
}

PythonThread read_thread(const nlohmann::json& dumped) {
  PythonThread thread{.name = text_at(dumped, "thread_name")};
  if (dumped.at("os_thread_id").is_number()) thread.id = dumped.at("os_thread_id");
  for (const nlohmann::json& one : dumped.at("frames")) {
    if (thread.frames.size() == kMaxPythonFrames) break;
    const std::string path = text_at(one, "filename");
    const std::string short_path = text_at(one, "short_filename");
    pb::Frame& frame = thread.frames.emplace_back();
    frame.set_function(text_at(one, "name"));
    frame.set_file(short_path.empty() ? path : short_path);
    frame.set_line(one.at("line"));
    frame.set_is_python(true);
    frame.set_is_own(!is_installed_module(path));
  }
  return thread;
}

Result<std::vector<PythonThread>> read_dump(const std::string& text) try {
  std::vector<PythonThread> threads;
  for (const nlohmann::json& thread : nlohmann::json::parse(text)) threads.push_back(read_thread(thread));
  return threads;
} catch (const nlohmann::json::exception&) {
  return fail("its output is not the JSON that version 0.4 prints");
}

}  // namespace

Path find_py_spy(pid_t process) {
  std::string folders = environment_value("PATH");
  if (process != 0) {
    const std::string command = read_file(fmt::format("/proc/{}/cmdline", process)).value_or("");
    const Path interpreter = fmt::format("/proc/{}/cwd", process) / Path(split(command, '\0').front());
    if (split(command, '\0').front().find('/') != std::string_view::npos)
      folders += ":" + interpreter.parent_path().native();
  }
  for (const std::string_view folder : split(folders, ':')) {
    Path program = Path(folder) / "py-spy";
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
  }
  return {};
}

Result<std::vector<PythonThread>> ask_py_spy(const Path& py_spy, const TracedProcess& process) {
  const Words command{py_spy, "dump", "--nonblocking", "--json", "--pid", std::to_string(process.pid())};
  auto threads = run_with_memory_of(process, command).and_then(read_dump);
  for (int tries = 1; !threads && tries < kTries; ++tries)
    threads = run_with_memory_of(process, command).and_then(read_dump);
  return threads;
}

}  // namespace sc
