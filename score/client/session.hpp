// Connects one command to a cluster. It owns the event loop and the credentials, and decides how long to wait
// for a watcher that does not answer.
#pragma once

#include <map>

#include "libbase/config/config.hpp"
#include "libcomm/channel/watcher_client.hpp"
#include "score/client/console.hpp"
#include "score/client/requests.hpp"

namespace sc {

inline constexpr Duration kFirstContactLimit = 3s;
inline constexpr Duration kReplyLimit = 30s;
inline constexpr Duration kOutageLimit = 24h;
// A command that must exit waits this long for output that is still unwritten.
inline constexpr Duration kFlushLimit = 2s;

class Session {
 public:
  // Fails only if the config or the key is bad. The watcher is dialled once the loop runs.
  static Result<std::unique_ptr<Session>> open(const Path& config_file,
                                               Duration first_contact_limit = kFirstContactLimit);
  Session(Config config, Credentials credentials, Duration first_contact_limit);

  EventLoop& loop() { return loop_; }
  Console& console() { return console_; }
  const Config& config() const { return config_; }
  const Credentials& credentials() const { return credentials_; }
  const std::string& user() const { return user_; }
  // Returns the addresses that the watcher gave for a node, as this host must dial them, and then the config's.
  std::vector<Address> addresses_of(const std::string& node,
                                    const google::protobuf::RepeatedPtrField<std::string>& given) const;
  // Connects to a node, at the addresses in this config and those that the watcher sent along with a job.
  std::unique_ptr<Dialer> dial_node(const std::string& node, Channel::Handlers handlers);

  // Returns what the watcher holds of an attempt's output on a node that it has lost, or null.
  const pb::LastRecords* last_records(AttemptId attempt, const std::string& node) const;

  void ask(pb::Request request, WatcherClient::ReplyHandler on_reply);
  // Sends the request and waits for the reply. With no limit, it waits as long as the watcher is there.
  Result<pb::Reply> call(pb::Request request, std::optional<Duration> limit = kReplyLimit);
  // Runs the loop until `done` holds or the session is given up. `done` is checked after every handler.
  Result<> run_until(const std::function<bool()>& done);
  // Runs the loop until the console has written everything, or `limit` has passed.
  void flush(Duration limit);

  // Makes the session tell the user when it loses the watcher.
  void announce_outages() { announces_outages_ = true; }
  // Waits out an outage even if there has never been contact, as a background process must.
  void wait_for_watcher() { absence_.cancel(); }
  // Disconnects from the watcher. Its absence is no longer an error.
  void release_watcher();
  // Makes run_until() fail, unless the watcher was released.
  void give_up(Error why);
  bool cluster_shut_down() const { return cluster_shut_down_; }

 private:
  void learn_about_nodes(const pb::Reply& reply);
  std::vector<Address> read_addresses(const google::protobuf::RepeatedPtrField<std::string>& given) const;
  void renew_ticket_later();
  void on_contact();
  void on_trouble(const Error& error);

  Config config_;
  Credentials credentials_;
  std::string user_;
  std::map<std::string, std::vector<Address>> node_addresses_;
  std::map<std::pair<AttemptId, std::string>, pb::LastRecords> last_records_;
  EventLoop loop_;
  Console console_;
  Timer absence_;
  Timer outage_note_;
  Timer renewal_;
  std::optional<WatcherClient> watcher_;
  std::optional<Error> given_up_;
  bool had_contact_ = false;
  bool announces_outages_ = false;
  bool cluster_shut_down_ = false;
};

// Opens a session for `command`, and returns its exit code, or that of a bad config.
int with_session(const Path& config_file, const std::function<int(Session&)>& command);
// Reports a missing reply or a refusal, and returns the exit code, which is 0 if the reply is OK.
int check_reply(const Result<pb::Reply>& reply, int failure_code);
// Acts like check_reply(), and also prints the message of a reply that is OK.
int print_reply(const Result<pb::Reply>& reply);

}  // namespace sc
