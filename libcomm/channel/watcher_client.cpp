#include "libcomm/channel/watcher_client.hpp"

#include <algorithm>

#include "libbase/os/random.hpp"

namespace sc {

WatcherClient::WatcherClient(EventLoop& loop, const Credentials& credentials,
                             const std::vector<Target>& targets, Handlers handlers)
    : handlers_(std::move(handlers)),
      dialer_(loop, credentials, targets, std::string(kWatcherIdentity), {},
              {.on_open = [this] { on_open(); },
               .on_message = [this](std::string_view bytes) { on_message(bytes); },
               .on_close = handlers_.on_trouble}) {}

void WatcherClient::ask(pb::Request request, ReplyHandler on_reply) {
  request.set_id(random_id());
  dialer_.send(request);
  pending_.push_back({std::move(request), std::move(on_reply)});
}

void WatcherClient::on_open() {
  for (const auto& pending : pending_) dialer_.send(pending.request);
  handlers_.on_contact();
}

void WatcherClient::on_message(std::string_view bytes) {
  pb::Reply reply;
  if (!parse_message(bytes, reply)) return dialer_.redial({"the watcher's reply is damaged"});
  if (reply.outcome() == pb::Reply::CLUSTER_SHUT_DOWN) return handlers_.on_cluster_shutdown();
  const auto asked =
      std::ranges::find(pending_, reply.id(), [](const Pending& one) { return one.request.id(); });
  if (asked == pending_.end()) return;
  const ReplyHandler on_reply = std::move(asked->on_reply);
  pending_.erase(asked);
  on_reply(reply);
}

}  // namespace sc
