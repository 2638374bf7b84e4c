#include "score/remote/folded_output.hpp"

#include <map>

#include "libbase/text/hostlist.hpp"

namespace sc {

std::string fold_output(const std::vector<HostText>& texts) {
  std::map<std::string_view, Words> hosts_of;
  for (const auto& [host, text] : texts) hosts_of[text].push_back(host);
  std::string folded;
  for (const auto& [host, text] : texts) {
    const Words& hosts = hosts_of[text];
    if (text.empty() || host != hosts.front()) continue;
    folded += fmt::format("--- {} ---\n{}{}", fold_hostlist(hosts), text, text.ends_with('\n') ? "" : "\n");
  }
  return folded;
}

}  // namespace sc
