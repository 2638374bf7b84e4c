#include "libcomm/channel/watcher_client.hpp"

#include <algorithm>
#include <filesystem>

#include "libbase/os/random.hpp"
#include "libcomm/auth/identity.hpp"

namespace sc {
namespace {

constexpr Duration kRereadPause = 1s;

const pb::WatcherView* find_view(const pb::Watchers& watchers, const std::string& name) {
  const auto found = std::ranges::find(watchers.all(), name, &pb::WatcherView::name);
  return found == watchers.all().end() ? nullptr : &*found;
}

std::string describe_standby(const pb::Role& role) {
  const pb::WatcherView* own = find_view(role.watchers(), role.name());
  if (own == nullptr || own->trouble().empty()) return "stands by";
  return fmt::format("stands by ({})", printable(own->trouble()));
}

Result<Config> read_config_again(const Path& file) {
  // A pipe, such as /dev/stdin, would give up bytes that are meant for someone else.
  if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) return fail("it is no file");
  return load_config(file);
}

}  // namespace

WatcherClient::WatcherClient(EventLoop& loop, const Credentials& credentials, const Config& config,
                             Handlers handlers)
    : loop_(loop),
      credentials_(credentials),
      handlers_(std::move(handlers)),
      config_file_(config.file),
      reread_pause_(loop),
      disk_(loop) {
  connect_to(config);
  reread_config_soon();
}

// Keeps the connections to watchers that stay, since a job's owner that hangs up is taken for dead.
void WatcherClient::connect_to(const Config& config) {
  watchers_ = config.watchers;
  needs_majority_ = config.runs_own_etcd();
  std::list<Link> former;
  former.swap(links_);
  for (const WatcherConfig& watcher : watchers_) {
    const auto kept = std::ranges::find_if(
        former, [&](const Link& link) { return link.watcher.addresses == watcher.addresses; });
    if (kept != former.end()) {
      kept->watcher = watcher;
      links_.splice(links_.end(), former, kept);
      continue;
    }
    Link& link = links_.emplace_back();
    link.watcher = watcher;
    const auto on_change = [this, &link](std::optional<Error> trouble) {
      link.role.reset();
      link.is_open = !trouble;
      link.trouble = std::move(trouble);
      follow_leader();
    };
    link.dialer.emplace(
        loop_, credentials_, targets_for(watcher.addresses, config.transport), std::string(kWatcherIdentity),
        DialPolicy{},
        Channel::Handlers{.on_open = [on_change] { on_change({}); },
                          .on_message = [this, &link](std::string_view bytes) { on_message(link, bytes); },
                          .on_close = on_change});
  }
  if (std::ranges::any_of(former, [this](const Link& link) { return &link == leader_; })) leader_ = nullptr;
}

void WatcherClient::ask(pb::Request request, ReplyHandler on_reply) {
  request.set_id(random_id());
  if (leader_ != nullptr) leader_->dialer->send(request);
  pending_.push_back({std::move(request), std::move(on_reply)});
}

void WatcherClient::on_message(Link& link, std::string_view bytes) {
  pb::Reply reply;
  if (!parse_message(bytes, reply)) return link.dialer->redial({"the watcher's reply is damaged"});
  if (reply.outcome() == pb::Reply::ROLE) return on_role(link, reply.role());
  if (reply.outcome() == pb::Reply::CLUSTER_SHUT_DOWN) {
    heard_of_shutdown_ = true;
    // A standby's notice can overtake the leader's last replies, so it counts only once the leader is gone.
    if (leader_ == nullptr || leader_ == &link) report_shutdown();
    return;
  }
  const auto asked =
      std::ranges::find(pending_, reply.id(), [](const Pending& one) { return one.request.id(); });
  if (&link != leader_ || asked == pending_.end()) return;
  const ReplyHandler on_reply = std::move(asked->on_reply);
  pending_.erase(asked);
  on_reply(reply);
}

void WatcherClient::on_role(Link& link, const pb::Role& role) {
  if (link.role) redial_lost_watchers(link.role->watchers(), role.watchers());
  link.role = role;
  follow_leader();
}

// A connection to a host that lost power or was stopped seems open for a long time. A new one shows the truth,
// and costs little if the watcher is alive after all.
void WatcherClient::redial_lost_watchers(const pb::Watchers& before, const pb::Watchers& now) {
  for (Link& link : links_) {
    const pb::WatcherView* was = find_view(before, link.watcher.name);
    const pb::WatcherView* is = find_view(now, link.watcher.name);
    if (was != nullptr && is != nullptr && was->state() != is->state() && is->state() == pb::WatcherView::LOST)
      link.dialer->redial({"it has fallen silent"});
  }
}

WatcherClient::Link* WatcherClient::find_leader() {
  // A watcher that runs alone sends no role, and waiting for one would cost every command a round trip.
  if (links_.size() == 1 && links_.front().is_open && !links_.front().role) return &links_.front();
  Link* latest = nullptr;
  for (Link& link : links_) {
    if (link.role && link.role->leads() && (latest == nullptr || link.role->term() > latest->role->term()))
      latest = &link;
  }
  return latest;
}

void WatcherClient::follow_leader() {
  Link* const former = std::exchange(leader_, find_leader());
  // A leader that was replaced must not count again when its successor is lost.
  for (Link& link : links_) {
    if (&link != leader_ && link.role && link.role->leads()) link.role.reset();
  }
  reread_config_soon();
  if (leader_ != nullptr) {
    if (leader_ == former) return;
    for (const Pending& pending : pending_) leader_->dialer->send(pending.request);
    return handlers_.on_contact();
  }
  if (heard_of_shutdown_) return report_shutdown();
  // At the start, it is no trouble that a standby answers before the leader does.
  const auto has_news = [](const Link& link) { return link.role || link.trouble; };
  if (former != nullptr || std::ranges::all_of(links_, has_news)) handlers_.on_trouble(outage());
}

void WatcherClient::report_shutdown() {
  if (reported_shutdown_) return;
  reported_shutdown_ = true;
  handlers_.on_cluster_shutdown();
}

Error WatcherClient::outage() const {
  const auto trouble_of = [](const Link& link) {
    return link.trouble.value_or(Error{link.watcher.addresses.front().text() + ": no answer"});
  };
  const Error first = trouble_of(links_.front());
  if (links_.size() == 1 && !links_.front().role) {
    if (is_mismatch(first)) return {"cannot talk to the watcher at " + first.message, first.code};
    return {fmt::format("cannot reach the watcher at {}; is scwatch running there?", first.message),
            first.code};
  }
  if (std::ranges::all_of(links_, [&](const Link& link) { return is_mismatch(trouble_of(link)); }))
    return {"cannot talk to any watcher, such as the one at " + first.message, first.code};

  Words parts;
  std::size_t standbys = 0;
  for (const Link& link : links_) {
    std::string doing = fmt::format("is out of reach ({})", trouble_of(link).message);
    if (link.is_open)
      doing = link.role ? describe_standby(*link.role) : "is silent, or has a config in which it runs alone";
    if (link.role) ++standbys;
    parts.push_back(link.watcher.name + " " + doing);
  }
  std::string advice = "Start the missing watchers with `score up`";
  if (standbys == links_.size()) advice = "If that lasts, see their logs";
  if (needs_majority_ && standbys > 0 && standbys * 2 <= links_.size())
    advice += ", or run `score up --recover` if they are gone for good";
  return {fmt::format("no watcher leads: {}. {}", join(parts, "; "), advice)};
}

// `score init --watchers` rewrites the config under running clients. They notice an outage, or a leader that
// counts other watchers than they do.
bool WatcherClient::is_config_in_doubt() const {
  if (leader_ == nullptr) return true;
  return leader_->role && !std::ranges::equal(leader_->role->watchers().all(), watchers_, {},
                                              &pb::WatcherView::name, &WatcherConfig::name);
}

void WatcherClient::reread_config_soon() {
  if (!is_config_in_doubt()) return reread_pause_.cancel();
  if (reread_pause_.pending() || rereading_ || config_file_.empty()) return;
  const auto on_read = [this](const Result<Config>& config) {
    rereading_ = false;
    const auto is_same = [](const WatcherConfig& one, const WatcherConfig& other) {
      return one.name == other.name && one.addresses == other.addresses;
    };
    if (!config || std::ranges::equal(config->watchers, watchers_, is_same)) return reread_config_soon();
    connect_to(*config);
    follow_leader();
  };
  reread_pause_.after(kRereadPause, [this, on_read] {
    rereading_ = true;
    disk_.run([file = config_file_] { return read_config_again(file); }, on_read);
  });
}

}  // namespace sc
