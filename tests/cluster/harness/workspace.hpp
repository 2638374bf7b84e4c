// One test's folder and environment variables, and helpers for the files in that folder.
#pragma once

#include "libbase/os/files.hpp"

namespace sc::test {

// While a Workspace exists, the current folder is a new one that every host and user shares. It contains:
//   bin/     first in $PATH, ahead of the programs under test
//   home/    $HOME, $TMPDIR and the XDG folders
//   logs/    the standard error of daemons and other background processes
// The destructor kills every process that the test started.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // Returns the end of every log, for the report of a failed test.
  std::string logs() const;

 private:
  Path folder_;
};

void write_file(const Path& path, std::string_view content);
inline void touch(const Path& path) { write_file(path, ""); }
// Returns a file's contents, or an empty string if the file is missing.
std::string contents(const Path& path);
void edit_file(const Path& path, std::string_view from, std::string_view to);
void await_file(const Path& path);
void await_text(const Path& path, std::string_view text);
// Puts a shell script in $PATH.
void install_script(const std::string& name, std::string_view body);
void bind_mount(const Path& source, const Path& target);

// Returns the complete lines of the text, without their line ends.
Words lines(std::string_view text);
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string::npos;
}
bool is_alive(pid_t pid);

}  // namespace sc::test
