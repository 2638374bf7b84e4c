#include "scored/output/stream_service.hpp"

namespace sc {

StreamService::StreamService(EventLoop& loop, const Credentials& credentials, Keepers& keepers,
                             CommandRunner& commands, Path copy_dir)
    : loop_(loop),
      keepers_(keepers),
      inspector_(loop, commands,
                 [this](PeerId peer, const pb::StreamReply& reply) {
                   server_loop_.post([this, peer, reply] { server_.send(peer, reply); });
                 }),
      server_(server_loop_, credentials, keepers.state_folder(), std::move(copy_dir), server_handlers()) {
  keepers_.on_start([this](AttemptId attempt) { on_progress(attempt); });
}

StreamService::~StreamService() {
  server_loop_.stop();
  if (thread_.joinable()) thread_.join();
}

StreamServer::Handlers StreamService::server_handlers() {
  const auto on_main_loop = [this](Callback work) { loop_.post(lifetime_.guard(std::move(work))); };
  return {
      .to_keeper =
          [this, on_main_loop](AttemptId attempt, pb::ToKeeper message) {
            on_main_loop([this, attempt, message = std::move(message)] { keepers_.send(attempt, message); });
          },
      .on_inspect =
          [this, on_main_loop](PeerId peer, pb::StreamRequest::Inspect request) {
            on_main_loop([this, peer, request = std::move(request)] { inspector_.on_request(peer, request); });
          },
      .on_inspector_gone =
          [this, on_main_loop](PeerId peer) { on_main_loop([this, peer] { inspector_.on_close(peer); }); }};
}

Result<> StreamService::listen(const std::vector<Address>& addresses, Transport transport) {
  return server_.listen(addresses, transport).map([this] {
    thread_ = std::thread([this] { server_loop_.run(); });
  });
}

void StreamService::start_serving() {
  server_loop_.post([this] { server_.start_serving(); });
}

void StreamService::on_progress(AttemptId attempt) {
  const pb::KeeperStatus& status = keepers_.status(attempt);
  const bool is_active = keepers_.is_active(attempt);
  if (!is_active) ++changes_;
  const std::scoped_lock lock(pending_mutex_);
  if (pending_.empty()) server_loop_.post([this] { deliver_states(); });
  pending_[attempt] = {is_active,
                       status.owner(),
                       status.output_written(),
                       status.input_taken(),
                       status.input_sender(),
                       status.door(),
                       status.pid(),
                       status.report().phase() == pb::AttemptReport::ENDED};
}

void StreamService::deliver_states() {
  std::unique_lock lock(pending_mutex_);
  auto states = std::exchange(pending_, {});
  lock.unlock();
  for (auto& [attempt, state] : states) server_.on_state(attempt, std::move(state));
}

bool StreamService::send_stable() {
  if (stable_after_ == changes_) return true;
  server_loop_.post([this, changes = changes_] {
    if (server_.send_stable()) stable_after_ = changes;
  });
  return false;
}

}  // namespace sc
