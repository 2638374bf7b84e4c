#include "score/why/evidence.hpp"

#include <list>

#include "libcomm/job/output_record.hpp"
#include "score/shell/host_shells.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxOpenRequests = 128;
constexpr Duration kReadLimit = 10s;
constexpr std::size_t kKeptLines = 20;
// A traceback is sought in this many of each rank's last lines.
constexpr std::size_t kSearchedLines = 1000;
// The fault behind a broken connection is sought on this many nodes, and this long before the break.
constexpr std::size_t kMaxSearchedNodes = 32;
constexpr Duration kLongestPeerLead = 1min;
constexpr auto kClockError = 1s;
// This much of the node's output is searched, because its other ranks may have gone on writing for a while.
constexpr std::uint64_t kTailBytes = 4 * kMiB;
constexpr Duration kSilenceLimit = 2s;

// Asks one node one question at a time, and asks again after a reconnect.
class NodeQuery {
 public:
  NodeQuery(Session& session, const std::string& node)
      : node_(node),
        deadline_(session.loop()),
        dialer_(session.dial_node(node, {.on_open = [this] { dialer_.send(request_); },
                                         .on_message = [this](std::string_view bytes) { on_message(bytes); },
                                         .on_close = [](const Error& /*why*/) {}})) {}

  void ask(const pb::StreamRequest& request, Duration limit) {
    request_ = request;
    answer_.reset();
    dialer_.send(request_);
    deadline_.after(limit, [this] { answer_ = fail("the node does not answer"); });
  }

  const std::string& node() const { return node_; }
  // Returns nothing until the reply has come or the limit has passed.
  const std::optional<Result<pb::StreamReply>>& answer() const { return answer_; }

 private:
  void on_message(std::string_view bytes) {
    if (pb::StreamReply reply; parse_message(bytes, reply)) answer_ = std::move(reply);
  }

  std::string node_;
  pb::StreamRequest request_;
  std::optional<Result<pb::StreamReply>> answer_;
  Timer deadline_;
  Dialer dialer_;
};

// Returns a script that prints a daemon's record. A hung or stopped daemon has a newer one in memory than on
// disk, so the script first looks among the open files of the process that the lock file names.
std::string reading_script(const Path& folder) {
  const std::string in_memory =
      fmt::format("/memfd:{}{} (deleted)", flight::kMemoryFilePrefix, folder.filename().native());
  return fmt::format(R"sh(folder={0}
live=$(find "/proc/$(cat "$folder/lock" 2>/dev/null)/fd" -lname {1} 2>/dev/null)
if [ -n "$live" ]; then cat "$live"; else cat "$folder/{2}" && {{ cat "$folder/{3}" 2>/dev/null || :; }}; fi)sh",
                     shell_quote(folder.native()), shell_quote(in_memory), flight::kFile,
                     flight::kPreviousFile);
}

// Reads the record on this host, which works if the state folder is on a shared disk.
Result<Runs> read_here(const Path& folder) {
  return read_file(folder / flight::kFile).and_then([&](const std::string& latest) {
    return parse_runs(latest + read_file(folder / flight::kPreviousFile).value_or(""));
  });
}

using LinesByRank = std::map<std::uint32_t, LastLines>;

Result<LinesByRank> fetch_last_lines(Session& session, AttemptId attempt, const std::string& node) {
  using Output = pb::StreamReply::Output;
  pb::StreamRequest request;
  auto& read = *request.mutable_read_output();
  read.set_attempt_id(raw(attempt));
  read.set_tail(kTailBytes);
  NodeQuery query(session, node);
  FrameDecoder decoder;
  LinesByRank lines;
  for (;;) {
    query.ask(request, kSilenceLimit);
    const auto reply =
        session.run_until([&] { return query.answer().has_value(); }).and_then([&] { return *query.answer(); });
    if (!reply) return fail(reply.error());
    const Output& output = reply->output();
    if (!reply->has_output() || output.state() == Output::UNKNOWN_ATTEMPT) return fail("it is no longer kept");
    if (output.offset() != read.offset()) decoder = FrameDecoder();
    decoder.feed(output.data());
    for (auto frame = decoder.next(); frame && *frame; frame = decoder.next()) {
      const auto record = parse_record(**frame);
      if (record) lines.try_emplace(record->rank, kSearchedLines).first->second.add(*record);
    }
    if (output.state() != Output::MORE) return lines;
    read.clear_tail();
    read.set_offset(output.offset() + output.data().size());
  }
}

LastOutput last_output_of(RankOnNode source, const LastLines& last) {
  LastOutput output{.source = std::move(source), .traceback = find_traceback(last.lines())};
  for (const OutputLine& line : last.lines()) {
    if (std::string text = plain_text(line); !trim(text).empty()) output.lines.push_back(std::move(text));
  }
  output.lines.erase(output.lines.begin(), output.lines.end() - static_cast<std::ptrdiff_t>(
                                                                    std::min(output.lines.size(), kKeptLines)));
  return output;
}

// A rank that has crashed closes its connections before it exits, so its peers often exit first.
LastOutput find_crashed_peer(Session& session, const pb::Attempt& attempt, const LastOutput& bereft) {
  Words nodes{bereft.source.node};
  const auto add_node = [&](const std::string& node) {
    if (nodes.size() < kMaxSearchedNodes && std::ranges::count(nodes, node) == 0) nodes.push_back(node);
  };
  for (const pb::Fault& effect : attempt.effects()) {
    if (effect.has_rank()) add_node(effect.node());
  }
  for (const pb::PlanRow& row : attempt.plan()) {
    if (row.gone()) add_node(row.node());
  }

  LastOutput first = bereft;
  // A traceback from after the stop began only shows where the stop signal arrived.
  auto before = std::min<WallTime>(bereft.traceback.time + kClockError, from_unix_ms(attempt.stop_unix_ms()));
  for (const std::string& node : nodes) {
    for (const auto& [rank, last] :
         fetch_last_lines(session, AttemptId{attempt.id()}, node).value_or(LinesByRank())) {
      LastOutput peer = last_output_of({node, rank}, last);
      const WallTime time = peer.traceback.time;
      const bool is_in_time = time <= before && time >= bereft.traceback.time - kLongestPeerLead;
      if (peer.traceback.lines.empty() || peer.traceback.blames_a_peer() || !is_in_time) continue;
      before = time;
      first = std::move(peer);
      first.found_through = bereft.source;
    }
  }
  return first;
}

}  // namespace

Result<Runs> parse_runs(std::string_view bytes) {
  Runs runs = flight::parse_records(bytes);
  if (runs.empty()) return fail("its record is empty, damaged, or of another version");
  return runs;
}

LastOutput fetch_last_output(Session& session, const pb::Attempt& attempt, const RankOnNode& source) {
  auto lines = fetch_last_lines(session, AttemptId{attempt.id()}, source.node);
  if (!lines) return {.source = source, .error = lines.error().message};
  LastOutput output = last_output_of(source, lines->try_emplace(source.rank, kSearchedLines).first->second);
  if (attempt.ending() != "rank_failed") output.traceback = {};
  return output.traceback.blames_a_peer() ? find_crashed_peer(session, attempt, output) : output;
}

void ask_nodes_for_records(Session& session, const std::vector<NodeToAsk>& nodes, const RunsHandler& on_runs) {
  pb::StreamRequest request;
  request.set_read_flight_record(true);
  const auto parse = [](const pb::StreamReply& reply) { return parse_runs(reply.flight_record()); };
  std::list<NodeQuery> open;
  for (auto next = nodes.begin(); next != nodes.end() || !open.empty();) {
    for (; next != nodes.end() && open.size() < kMaxOpenRequests; ++next)
      open.emplace_back(session, next->name).ask(request, next->limit);
    session.loop().run_one(1h);
    for (const NodeQuery& query : open) {
      if (query.answer()) on_runs(query.node(), query.answer()->and_then(parse));
    }
    open.remove_if([](const NodeQuery& query) { return query.answer().has_value(); });
  }
}

void read_records_on_hosts(const std::vector<RecordLocation>& places, const RunsHandler& on_runs) {
  std::vector<HostCall> calls;
  calls.reserve(places.size());
  for (const RecordLocation& place : places)
    calls.push_back({place.name, place.shell, reading_script(place.folder), kReadLimit});
  HostShells shells(std::move(calls));
  shells.finish();
  for (auto place = places.begin(); HostShell & shell : shells.all()) {
    auto runs = parse_runs(shell.out().take_body());
    if (!runs && shell.outcome() != 0) {
      runs = read_here(place->folder).map_error([&](const Error& /*here*/) { return Error{shell.trouble()}; });
    }
    on_runs(place->name, std::move(runs));
    ++place;
  }
}

}  // namespace sc
