#include "score/client/report.hpp"

#include <array>

#include "libbase/text/text.hpp"

namespace sc {
namespace {

bool low_exit_codes_are_taken = false;

}  // namespace

std::string note_line(std::string_view message) { return fmt::format("score: {}\n", printable(message)); }

void print_note(std::string_view message) { (void)write_all(STDERR_FILENO, note_line(message)); }

bool user_agrees(std::string_view warning) {
  (void)write_all(STDERR_FILENO, note_line(warning) + "Go ahead? [y/N] ");
  // A terminal returns one line for each read.
  std::array<char, 256> line{};
  const ssize_t count = read(STDIN_FILENO, line.data(), line.size());
  if (count <= 0) return false;
  const std::string answer = to_lower(trim({line.data(), static_cast<std::size_t>(count)}));
  return answer == "y" || answer == "yes";
}

int report(const Error& error, int exit_code) {
  print_note(error.message);
  return low_exit_codes_are_taken ? kExitRuntime : exit_code;
}

void leave_low_exit_codes_to_the_job() { low_exit_codes_are_taken = true; }

int print_result(std::string_view text) {
  const auto written = write_all(STDOUT_FILENO, text);
  return written ? 0 : report_write_failure(written.error());
}

int report_write_failure(const Error& error) {
  if (error.code == EPIPE) return kExitBrokenPipe;
  return report({"cannot write to standard output: " + errno_text(error.code)}, kExitFailure);
}

}  // namespace sc
