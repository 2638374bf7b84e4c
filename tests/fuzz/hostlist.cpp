// Fuzzes host lists. The names must stay within their bounds, and folding them must lose nothing.
#include "libbase/text/hostlist.hpp"

#include "tests/fuzz/target.hpp"

namespace sc::fuzz {
namespace {

void check_hostlist(std::string_view list) {
  const auto names = expand_hostlist(list);
  if (!names) return require_fit_error(names.error().message);
  require(!names->empty() && names->size() <= kMaxHosts, "the count of names is bounded");
  for (const auto& name : *names) {
    require(!name.empty() && name.size() <= 300, "the length of a name is bounded", name);
    require(name.find_first_of("[], \t\r\n") == std::string::npos, "no syntax is left in a name", name);
  }
  const std::string folded = fold_hostlist(*names);
  require(expand_hostlist(folded) == *names, "folding and expanding gives the same names", folded);
}

}  // namespace
}  // namespace sc::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sc::fuzz::check_hostlist(sc::fuzz::as_text(data, size));
  return 0;
}
