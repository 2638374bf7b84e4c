// Holds bytes that go to many clients, so that an event or a snapshot is serialized once, however many get it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sc {

struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const std::string> owner;  // Null for a constant.
};

using Batch = std::vector<SharedBytes>;

SharedBytes make_shared_bytes(std::string bytes);

enum class Framing : std::uint8_t { kLine, kServerSent };

// Holds one JSON object. One buffer serves both framings, because the line is part of the server-sent event.
class SharedMessage {
 public:
  // Frames `json`. A subscriber that has had a message with an `id` can resume from that message.
  explicit SharedMessage(std::string_view json, std::optional<std::uint64_t> id = {});

  const SharedBytes& framed(Framing framing) const { return framing == Framing::kLine ? line_ : server_sent_; }
  std::size_t size() const { return server_sent_.view.size(); }

 private:
  SharedBytes server_sent_;
  SharedBytes line_;
};

}  // namespace sc
