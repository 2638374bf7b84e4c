#include "score/setup/agent_messages.hpp"

namespace sc {

std::string encode_message(const Words& message) {
  Words sizes;
  for (const std::string& text : message) sizes.push_back(std::to_string(text.size()));
  return join(sizes, " ") + '\n' + join(message, "") + '\n';
}

std::optional<Words> take_message(std::string& received) {
  const auto line_end = received.find('\n');
  if (line_end == std::string::npos) return {};
  std::string_view rest = std::string_view(received).substr(line_end + 1);
  std::vector<std::string_view> texts;
  for (const std::string_view word : split(std::string_view(received).substr(0, line_end), ' ')) {
    const auto size = parse_number<std::size_t>(word);
    if (!size || *size >= rest.size()) return {};
    texts.push_back(rest.substr(0, *size));
    rest.remove_prefix(*size);
  }
  Words message(texts.begin(), texts.end());
  received.erase(0, received.size() - rest.size() + 1);
  return message;
}

}  // namespace sc
