// Errors as values. An Error's message is written for the user: what failed, where, and what to do.
#pragma once

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <tl/expected.hpp>

namespace sc {

struct Error {
  std::string message;
  int code = 0;  // The errno, if a system call failed.
};

template <typename T = void>
using Result = tl::expected<T, Error>;

inline std::string errno_text(int code) { return std::generic_category().message(code); }

inline tl::unexpected<Error> fail(Error error) { return tl::unexpected<Error>(std::move(error)); }

template <typename... Args>
tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Error{fmt::format(format, std::forward<Args>(args)...)});
}

// Returns an error that ends with the text of errno, so call it straight after the system call.
template <typename... Args>
tl::unexpected<Error> fail_errno(fmt::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  return fail(Error{fmt::format(format, std::forward<Args>(args)...) + ": " + errno_text(code), code});
}

}  // namespace sc
