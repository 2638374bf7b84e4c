#include "libbase/flight/handler_name.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "libbase/text/text.hpp"

namespace sc {

// A lambda's type reads "sc::Channel::read()::{lambda()#1}". Wrappers are templates, whose names are followed
// by "<", so the first name that is followed by "(" is the one that we want.
std::string handler_name(const std::type_info& callback) {
  constexpr std::string_view kOurs = "sc::";
  constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:~";
  // GCC 12's library cannot read a lambda with `auto&&...`, as guard() makes. Its parameters are of no
  // interest.
  const std::string mangled = replace_all(callback.name(), "UlDpOT_E", "UlvE");
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!plain) return callback.name();
  std::string type = replace_all(replace_all(plain.get(), "(anonymous namespace)::", ""), "[abi:cxx11]", "");
  for (auto start = type.find(kOurs); start != std::string::npos; start = type.find(kOurs, start)) {
    const bool is_member_pointer = start > 0 && type[start - 1] == '&';
    start += kOurs.size();
    const auto end = type.find_first_not_of(kNameLetters, start);
    if (is_member_pointer || (end != std::string::npos && type[end] == '('))
      return type.substr(start, end - start);
  }
  return type;
}

}  // namespace sc
