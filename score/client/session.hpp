// One command's dealings with a cluster: its loop, its key, and how long it puts up with a missing watcher.
#pragma once

#include <map>

#include "libbase/config/config.hpp"
#include "libcomm/channel/watcher_client.hpp"
#include "score/client/console.hpp"

namespace sc {

inline constexpr Duration kFirstContactLimit = 3s;
inline constexpr Duration kReplyLimit = 30s;
inline constexpr Duration kOutageLimit = 24h;
// For what is still unwritten when a command has to leave.
inline constexpr Duration kLastWordsLimit = 2s;

class Session {
 public:
  // Fails only for a bad config or key file: the watcher is dialled once the loop runs.
  static Result<std::unique_ptr<Session>> open(const Path& config_file,
                                               Duration first_contact_limit = kFirstContactLimit);
  Session(Config config, Credentials credentials, Duration first_contact_limit);

  EventLoop& loop() { return loop_; }
  Console& console() { return console_; }
  const Config& config() const { return config_; }
  const Credentials& credentials() const { return credentials_; }
  const std::string& user() const { return user_; }
  // The ways to a node of a job that was asked about: those in this config, and those that the watcher gave.
  std::vector<Target> targets_of(const std::string& node) const;

  void ask(pb::Request request, WatcherClient::ReplyHandler on_reply);
  // Runs the loop until the reply comes. With no limit, it waits for as long as the watcher is there.
  Result<pb::Reply> call(pb::Request request, std::optional<Duration> limit = kReplyLimit);
  // Runs the loop until `done`, which is asked after every handler, or until the session is given up.
  Result<> run_until(const std::function<bool()>& done);
  // Runs the loop until the console has written everything, or `limit` has passed.
  void flush(Duration limit);

  // From now on the user is told when the watcher goes missing.
  void announce_outages() { announces_outages_ = true; }
  // For a background process, which waits out an outage even if it has never had contact.
  void wait_for_watcher() { absence_.cancel(); }
  // From now on the watcher's fate is of no interest.
  void release_watcher();
  // Makes run_until() fail, unless the watcher was released.
  void give_up(Error why);
  bool cluster_shut_down() const { return cluster_shut_down_; }

 private:
  void learn_addresses(const pb::Reply& reply);
  void renew_ticket_later();
  void on_contact();
  void on_trouble(const Error& error);
  Error unreachable() const;

  Config config_;
  Credentials credentials_;
  std::string user_;
  std::map<std::string, std::vector<Address>> node_addresses_;
  EventLoop loop_;
  Console console_;
  Timer absence_;
  Timer outage_note_;
  Timer renewal_;
  std::optional<WatcherClient> watcher_;
  std::optional<Error> last_trouble_;
  std::optional<Error> given_up_;
  bool had_contact_ = false;
  bool announces_outages_ = false;
  bool cluster_shut_down_ = false;
};

// Opens a session for `command`, and returns its exit code, or that of a bad config.
int with_session(const Path& config_file, const std::function<int(Session&)>& command);
// Reports a missing reply or a refusal, and returns the exit code. 0 if the reply is OK.
int check_reply(const Result<pb::Reply>& reply, int failure_code);
// The same, and prints the message of a reply that is OK.
int print_reply(const Result<pb::Reply>& reply);

}  // namespace sc
