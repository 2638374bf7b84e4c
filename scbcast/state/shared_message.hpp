// Bytes that many clients share: an event or a snapshot is written out once, however many get it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sc {

struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const std::string> owner;  // none for a constant
};

using Batch = std::vector<SharedBytes>;

SharedBytes share(std::string bytes);

enum class Framing : std::uint8_t { kLine, kServerSent };

// One JSON object. Its line is a part of its server-sent event, so one buffer serves as both.
class SharedMessage {
 public:
  // A subscriber that has had a message with an `id` can resume from it.
  explicit SharedMessage(std::string_view json, std::optional<std::uint64_t> id = {});

  const SharedBytes& framed(Framing framing) const { return framing == Framing::kLine ? line_ : server_sent_; }
  std::size_t size() const { return server_sent_.view.size(); }

 private:
  SharedBytes server_sent_;
  SharedBytes line_;
};

}  // namespace sc
