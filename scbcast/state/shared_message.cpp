#include "scbcast/state/shared_message.hpp"

#include <fmt/core.h>

namespace sc {

SharedBytes make_shared_bytes(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

SharedMessage::SharedMessage(std::string_view json, std::optional<std::uint64_t> id) {
  const std::string start = id ? fmt::format("id: {}\ndata: ", *id) : "data: ";
  server_sent_ = make_shared_bytes(fmt::format("{}{}\n\n", start, json));
  line_ = {server_sent_.view.substr(start.size(), json.size() + 1), server_sent_.owner};
}

}  // namespace sc
