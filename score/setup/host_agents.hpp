// Talks to the agents that `score init` and `score up` run on a cluster's hosts; host_service.hpp lists their
// requests. A host is logged in to once, at its first request, so that later steps are quick. Each host works
// through its requests in order, and waits for no other.
#pragma once

#include <deque>
#include <map>

#include "libbase/config/config.hpp"
#include "score/shell/host_shells.hpp"

namespace sc {

class HostAgents {
 public:
  using OnAnswer = std::function<void(const Result<Words>&)>;

  explicit HostAgents(const Config& config) : file_(config.file), remote_shell_(config.remote_shell) {}
  HostAgents(const HostAgents&) = delete;
  HostAgents& operator=(const HostAgents&) = delete;
  ~HostAgents();

  // Says how to reach a host, unless its name is known already. Returns the name.
  std::string add(const NodeConfig& host);
  Words add(const std::vector<NodeConfig>& hosts);
  // Makes every request to a host fail, with no try to log in.
  void give_up(const HostMessage& trouble) { agents_[trouble.host].failure = trouble.text; }

  // Queues a request. If it fails, that is noted in troubles(), and the host's later requests still run.
  void send(const std::string& host, const Words& request, std::function<void(const Words&)> on_success = {});
  // Queues a request whose failure is the caller's to handle.
  void try_to(const std::string& host, const Words& request, OnAnswer on_answer);
  // Waits until these hosts have answered all their requests, or for `limit` at most.
  void await(const Words& hosts, std::optional<Duration> limit = {});
  // Sends one request and waits for its answer.
  Result<Words> ask(const std::string& host, const Words& request);
  // Sends a request to all the hosts, waits, and returns those that carried it out.
  Words ask_all(const Words& hosts, const Words& request);

  bool is_here(const std::string& host) const;
  // Returns a text that is equal for two names of one host. It is empty until the host has answered.
  const std::string& machine(const std::string& host) const { return agents_.at(host).machine; }
  const HostMessages& troubles() const { return troubles_; }
  bool has_trouble(const std::string& host) const;
  void add_trouble(const HostMessage& trouble);

 private:
  struct Request {
    std::string bytes;  // It is emptied once the request is sent.
    Duration limit;
    OnAnswer on_answer;
  };
  struct Agent {
    std::size_t number = 0;  // In the order in which the hosts were added.
    Words shell;
    std::optional<std::size_t> shell_index;
    std::optional<std::string> failure;
    std::string machine;
    std::string received;
    std::deque<Request> requests;
    TimePoint deadline = kNever;  // For the first of `requests`.
  };

  void advance(const std::string& name, Agent& agent);
  static void take_answers(Agent& agent, HostShell& shell);

  Path file_;
  Words remote_shell_;
  HostShells shells_{std::vector<HostCall>()};
  std::map<std::string, Agent> agents_;
  std::size_t added_ = 0;
  HostMessages troubles_;
};

}  // namespace sc
