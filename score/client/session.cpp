#include "score/client/session.hpp"

#include <algorithm>

#include "libbase/os/account.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/auth/ticket_office.hpp"
#include "score/client/process_settings.hpp"
#include "score/client/report.hpp"

namespace sc {
namespace {

// A shorter outage gets no note, because a watcher that reloads is back within this time.
constexpr Duration kQuietOutage = 500ms;

constexpr Duration kTicketRenewal = 1min;
constexpr Duration kSlowReply = 1s;

// Tells the user when a reply is slow because the watcher cannot write its store. It asks for the status, which
// is the one reply that never waits for the store.
class StoreTroubleWatch {
 public:
  explicit StoreTroubleWatch(Session& session) : session_(session), timer_(session.loop()) { ask_later(); }

 private:
  void ask_later() {
    timer_.after(kSlowReply, [this] {
      session_.ask(status_request(), lifetime_.guard([this](const pb::Reply& reply) {
        const std::string& trouble = reply.status().store_trouble();
        if (trouble.empty()) return ask_later();
        session_.console().note("waiting until the watcher can write its store: " + trouble);
      }));
    });
  }

  Session& session_;
  Timer timer_;
  Lifetime lifetime_;
};

Result<Credentials> credentials_for(const Config& config) {
  if (access(config.key_file.c_str(), R_OK) == 0 || geteuid() == 0)
    return Credentials::load(config.key_file, kAdminIdentity);
  const bool is_missing = errno == ENOENT;
  const auto ticket = fetch_ticket(config);
  if (ticket) return Credentials::from_ticket(*ticket);
  if (is_missing) return Credentials::load(config.key_file, kAdminIdentity);
  return fail("you may not read the cluster key {}, and {}", config.key_file.native(), ticket.error().message);
}

}  // namespace

Result<std::unique_ptr<Session>> Session::open(const Path& config_file, Duration first_contact_limit) {
  auto config = load_config(config_file);
  if (!config) return fail(config.error());
  auto credentials = credentials_for(*config);
  if (!credentials) return fail(credentials.error());
  raise_open_file_limit();
  return std::make_unique<Session>(std::move(*config), std::move(*credentials), first_contact_limit);
}

Session::Session(Config config, Credentials credentials, Duration first_contact_limit)
    : config_(std::move(config)),
      credentials_(std::move(credentials)),
      user_(user_name(geteuid())),
      console_(loop_),
      absence_(loop_),
      outage_note_(loop_),
      renewal_(loop_) {
  if (credentials_.identity() != kAdminIdentity) renew_ticket_later();
  watcher_.emplace(loop_, credentials_, config_,
                   WatcherClient::Handlers{.on_contact = [this] { on_contact(); },
                                           .on_trouble = [this](const Error& error) { on_trouble(error); },
                                           .on_cluster_shutdown =
                                               [this] {
                                                 cluster_shut_down_ = true;
                                                 give_up({"the cluster was shut down"});
                                               }});
  absence_.after(first_contact_limit + takeover_time(config_), [this] { give_up(watcher_->outage()); });
}

// Keeps the user's ticket fresh, since a reconnect may come days after the start. If this host's daemon is
// away, the old ticket stays valid for a while.
void Session::renew_ticket_later() {
  renewal_.after(kTicketRenewal, [this] {
    if (auto fresh = fetch_ticket(config_).and_then(Credentials::from_ticket)) credentials_ = std::move(*fresh);
    renew_ticket_later();
  });
}

void Session::ask(pb::Request request, WatcherClient::ReplyHandler on_reply) {
  request.set_who(user_ + "@" + host_name());
  if (!watcher_) return;
  watcher_->ask(std::move(request), [this, on_reply = std::move(on_reply)](const pb::Reply& reply) {
    learn_about_nodes(reply);
    on_reply(reply);
  });
}

std::vector<Address> Session::read_addresses(
    const google::protobuf::RepeatedPtrField<std::string>& given) const {
  std::vector<Address> addresses;
  for (const auto& text : given) {
    auto address = parse_address(text, kNodePort);
    if (!address) continue;
    // A loopback address from the watcher means the host on which we reach the watcher.
    const WatcherConfig* leader = watcher_ ? watcher_->leader() : nullptr;
    if (address->is_loopback() && leader != nullptr) address->host = leader->addresses.front().host;
    addresses.push_back(std::move(*address));
  }
  return addresses;
}

void Session::learn_about_nodes(const pb::Reply& reply) {
  for (const auto& node : reply.node_addresses())
    node_addresses_[node.node()] = read_addresses(node.addresses());
  // A job may restart without end, and each of its attempts can bring its output this way.
  std::erase_if(last_records_, [&](const auto& entry) {
    return reply.has_job() && entry.second.is_whole() &&
           std::ranges::count(reply.job().attempts(), entry.second.attempt_id(), &pb::Attempt::id) == 0;
  });
  for (const pb::LastRecords& records : reply.last_records())
    last_records_[{AttemptId{records.attempt_id()}, records.node()}] = records;
}

const pb::LastRecords* Session::last_records(AttemptId attempt, const std::string& node) const {
  const auto found = last_records_.find({attempt, node});
  return found == last_records_.end() ? nullptr : &found->second;
}

std::vector<Address> Session::addresses_of(const std::string& node,
                                           const google::protobuf::RepeatedPtrField<std::string>& given) const {
  std::vector<Address> addresses = read_addresses(given);
  const NodeConfig* configured = config_.find_node(node);
  if (configured == nullptr) return addresses;
  for (const Address& address : configured->addresses) {
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
  }
  return addresses;
}

std::unique_ptr<Dialer> Session::dial_node(const std::string& node, Channel::Handlers handlers) {
  std::vector<Address> addresses;
  if (const NodeConfig* configured = config_.find_node(node)) addresses = configured->addresses;
  if (const auto learned = node_addresses_.find(node); learned != node_addresses_.end()) {
    for (const Address& address : learned->second) {
      if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
    }
  }
  // As in the config, a node with no address goes by its name.
  if (addresses.empty()) addresses.push_back({node, kNodePort});
  return std::make_unique<Dialer>(loop_, credentials_, targets_for(addresses, config_.transport),
                                  node_identity(node), DialPolicy(), std::move(handlers));
}

Result<pb::Reply> Session::call(pb::Request request, std::optional<Duration> limit) {
  std::optional<pb::Reply> reply;
  const Lifetime call;
  ask(std::move(request), call.guard([&](const pb::Reply& answer) { reply = answer; }));
  StoreTroubleWatch trouble(*this);
  Timer deadline(loop_);
  const Callback on_deadline = [&] {
    // A large request or reply that is still moving does not count as silence.
    const TimePoint due = (watcher_ ? watcher_->last_progress() : TimePoint()) + *limit;
    if (boot_now() < due) return deadline.at(due, on_deadline);
    const bool is_outage = watcher_ && watcher_->leader() == nullptr;
    give_up({fmt::format("the watcher has not answered within {}, and may or may not have acted; {}",
                         format_duration(*limit), is_outage ? watcher_->outage().message : "see its log")});
  };
  if (limit) deadline.after(*limit, on_deadline);
  const auto waited = run_until([&] { return reply.has_value(); });
  if (!reply) return fail(waited.error());
  return std::move(*reply);
}

Result<> Session::run_until(const std::function<bool()>& done) {
  while (!done()) {
    if (given_up_) return fail(*given_up_);
    loop_.run_one(1h);
  }
  return {};
}

void Session::flush(Duration limit) {
  const TimePoint deadline = boot_now() + limit;
  while (!console_.idle() && boot_now() < deadline) loop_.run_one(deadline - boot_now());
}

void Session::release_watcher() {
  watcher_.reset();
  given_up_.reset();
  absence_.cancel();
  outage_note_.cancel();
}

void Session::give_up(Error why) {
  if (watcher_ && !given_up_) given_up_ = std::move(why);
}

void Session::on_contact() {
  had_contact_ = true;
  // The client may have found new watchers in the config's file.
  config_.watchers = watcher_->watchers();
  absence_.cancel();
  outage_note_.cancel();
}

void Session::on_trouble(const Error& error) {
  if (!had_contact_ && is_mismatch(error)) return give_up(error);
  if (absence_.pending() || given_up_) return;
  absence_.after(kOutageLimit, [this] { give_up(watcher_->outage()); });
  if (!announces_outages_) return;
  outage_note_.after(kQuietOutage + takeover_time(config_), [this] {
    console_.note("lost the watcher, and will wait for it: " + watcher_->outage().message);
  });
}

int with_session(const Path& config_file, const std::function<int(Session&)>& command) {
  const auto session = Session::open(config_file);
  return session ? command(**session) : report(session.error(), kExitUsage);
}

int check_reply(const Result<pb::Reply>& reply, int failure_code) {
  if (!reply) return report(reply.error(), failure_code);
  if (reply->outcome() == pb::Reply::OK) return 0;
  return report({reply->message()}, reply->outcome() == pb::Reply::BAD_REQUEST ? kExitUsage : failure_code);
}

int print_reply(const Result<pb::Reply>& reply) {
  if (const int code = check_reply(reply, kExitFailure); code != 0) return code;
  return reply->message().empty() ? 0 : print_result(printable(reply->message()) + "\n");
}

}  // namespace sc
