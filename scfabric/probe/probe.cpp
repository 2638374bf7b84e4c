// `scfabric probe`: sends the marked packets that `score fabric check` asks for, and reports which arrived
// here.
#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "libbase/time/clock.hpp"
#include "libcomm/proto/frame.hpp"
#include "scfabric/probe/carriers.hpp"
#include "scfabric/protocol/dialogue.hpp"
#include "scfabric/protocol/subcommands.hpp"

namespace sc {
namespace {

using namespace probe;

// A payload is the token, one of these letters, the mark, and padding.
constexpr char kBroadcast = 'B';
constexpr char kAddressed = 'A';

// On a switch every interface keeps the same few lowest marks, which is enough to tie them all together.
constexpr std::size_t kMaxBroadcastsPerInterface = 16;
constexpr std::size_t kMaxArrivals = 4096;
constexpr std::size_t kMaxPacketBytes = 65535;
constexpr Duration kLongestCollection = 10s;

class Prober {
 public:
  Result<pb::StepResult> on_step(const pb::Step& step) {
    if (step.has_listen()) {
      token_ = step.listen().token();
      frames_ = listen_for_frames();
      return listen_for_udp().map([this](Fd listener) {
        udp_ = std::move(listener);
        return step_done();
      });
    }
    if (udp_ && step.has_send()) {
      echoes_.clear();
      for (const auto& packet : step.send().packets()) send(packet);
      return step_done();
    }
    if (udp_ && step.has_collect_after()) {
      listen_until(boot_now() + std::min(Duration(step.collect_after()), kLongestCollection));
      return heard();
    }
    return fail("scfabric probe did not expect this step");
  }

  // Receives packets until the deadline passes or the next step comes.
  void listen_until(TimePoint deadline) {
    std::vector<int> sockets{STDIN_FILENO, udp_.get(), frames_.get()};
    for (const Fd& echo : echoes_) sockets.push_back(echo.get());
    while (boot_now() < deadline) {
      for (const int socket : readable_among(sockets, deadline)) {
        if (socket == STDIN_FILENO) return;
        receive(socket);
      }
    }
  }

 private:
  struct Unechoed {
    std::string interface;
    in_addr to;
  };

  void send(const pb::Step::Packet& packet) {
    const unsigned interface = if_nametoindex(packet.interface().c_str());
    if (interface == 0) return;
    std::string payload = token_ + (packet.address().empty() ? kBroadcast : kAddressed);
    append_u32(payload, packet.mark());
    if (packet.address().empty()) {
      send_udp(interface, {INADDR_BROADCAST}, payload);
      if (frames_) broadcast_frame(frames_.get(), interface, payload);
      return;
    }
    in_addr to{};
    if (inet_pton(AF_INET, packet.address().c_str(), &to) != 1) return;
    const std::size_t size = std::min<std::size_t>(packet.size(), kMaxPacketBytes);
    payload.resize(std::max(size, kHeaderBytes + payload.size()) - kHeaderBytes);
    send_udp(interface, to, payload);
    if (Fd echo = send_echo(interface, to, payload)) {
      echoes_.push_back(std::move(echo));
    } else {
      unechoed_[packet.mark()] = {packet.interface(), to};
    }
  }

  void receive(int socket) {
    const auto receive_other = socket == frames_.get() ? receive_frame : receive_echo;
    const auto arrival = socket == udp_.get() ? receive_udp(socket) : receive_other(socket);
    if (!arrival || !arrival->payload.starts_with(token_)) return;
    const std::string_view rest = std::string_view(arrival->payload).substr(token_.size());
    if (rest.size() < 1 + sizeof(std::uint32_t)) return;
    const std::uint32_t mark = read_u32(rest.substr(1));
    if (rest[0] == kBroadcast) {
      auto& marks = broadcasts_[arrival->interface];
      marks.insert(mark);
      if (marks.size() > kMaxBroadcastsPerInterface) marks.erase(std::prev(marks.end()));
    } else if (arrived_.size() < kMaxArrivals) {
      arrived_.insert(mark);
    }
  }

  pb::StepResult heard() const {
    pb::StepResult result;
    auto& heard = *result.mutable_heard();
    heard.mutable_arrived()->Assign(arrived_.begin(), arrived_.end());
    for (const auto& [interface, marks] : broadcasts_) {
      std::array<char, IF_NAMESIZE> name{};
      if (if_indextoname(interface, name.data()) == nullptr) continue;
      for (const std::uint32_t mark : marks) {
        auto& broadcast = *heard.add_broadcasts();
        broadcast.set_mark(mark);
        broadcast.set_heard_on(name.data());
      }
    }
    for (const auto& [mark, packet] : unechoed_) {
      if (has_answered_arp(udp_.get(), packet.interface, packet.to)) heard.add_maybe_filtered(mark);
    }
    return result;
  }

  std::string token_;
  Fd udp_;
  Fd frames_;
  std::vector<Fd> echoes_;
  std::map<std::uint32_t, Unechoed> unechoed_;  // The packets that went without an echo, by mark.
  std::set<std::uint32_t> arrived_;
  std::map<unsigned, std::set<std::uint32_t>> broadcasts_;  // The marks that each interface heard.
};

}  // namespace

int serve_probes(const Words& /*arguments*/) {
  Prober prober;
  return hold_dialogue([&](const pb::Step& step) { return prober.on_step(step); },
                       [&](TimePoint deadline) { prober.listen_until(deadline); });
}

}  // namespace sc
