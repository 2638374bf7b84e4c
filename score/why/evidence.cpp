#include "score/why/evidence.hpp"

#include "libcomm/job/output_record.hpp"
#include "libcomm/job/rank_names.hpp"
#include "score/shell/host_shells.hpp"

namespace sc {
namespace {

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

void add_records(FrameDecoder& decoder, std::string_view bytes, LinesByRank& lines) {
  decoder.feed(bytes);
  for (auto frame = decoder.next(); frame && *frame; frame = decoder.next()) {
    const auto record = parse_record(**frame);
    if (record) lines.try_emplace(record->rank, kSearchedLines).first->second.add(*record);
  }
}

LinesByRank lines_of(const pb::LastRecords& last) {
  FrameDecoder decoder;
  LinesByRank lines;
  add_records(decoder, last.records(), lines);
  return lines;
}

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
    const pb::LastRecords* held = session.last_records(attempt, node);
    if (!reply && held != nullptr) return lines_of(*held);
    if (!reply) return fail(reply.error());
    const Output& output = reply->output();
    if (!reply->has_output() || output.state() == Output::UNKNOWN_ATTEMPT) return fail("it is no longer kept");
    if (output.offset() != read.offset()) decoder = FrameDecoder();
    add_records(decoder, output.data(), lines);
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
LastOutput find_crashed_peer(Session& session, const pb::Attempt& attempt, const LastOutput& bereft,
                             const LinesByRank& on_its_node) {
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
    const auto lines = node == bereft.source.node
                           ? on_its_node
                           : fetch_last_lines(session, AttemptId{attempt.id()}, node).value_or(LinesByRank());
    for (const auto& [rank, last] : lines) {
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

LastOutput fetch_last_output(Session& session, const pb::Attempt& attempt, const RankOnNode& source) {
  auto lines = fetch_last_lines(session, AttemptId{attempt.id()}, source.node);
  if (!lines) return {.source = source, .error = lines.error().message};
  LastOutput output = last_output_of(source, lines->try_emplace(source.rank, kSearchedLines).first->second);
  if (attempt.ending() != "rank_failed") output.traceback = {};
  return output.traceback.blames_a_peer() ? find_crashed_peer(session, attempt, output, *lines) : output;
}

// The peers of a lost node have only their broken connections to tell of, so its own last words say more.
std::optional<LastOutput> last_output_of_lost_node(const Session& session, const pb::Attempt& attempt) {
  const pb::Fault& cause = attempt.cause();
  const pb::LastRecords* held = session.last_records(AttemptId{attempt.id()}, cause.node());
  if (cause.loss() == pb::NO_LOSS || held == nullptr) return {};
  LinesByRank lines = lines_of(*held);
  std::erase_if(lines, [](const auto& entry) { return entry.second.lines().empty(); });
  if (lines.empty()) return {};
  const auto& [rank, last] =
      *std::ranges::max_element(lines, {}, [](const auto& entry) { return entry.second.lines().back().time; });
  LastOutput output = last_output_of({cause.node(), rank}, last);
  // The rank had not crashed, so any traceback is of an error that it had caught.
  output.traceback = {};
  return output;
}

void blame_odd_rank(Diagnosis& found, const FoldedStacks& folded) {
  const pb::Fault& cause = found.attempt->cause();
  for (const RoleStacks& role : folded.roles) {
    const auto odd = role.odd_rank();
    const bool is_hung_role = !cause.has_role() || role.role == found.job.roles(static_cast<int>(cause.role()));
    if (found.kind != "hung" || !odd || !is_hung_role) continue;
    found.output_rank = RankOnNode{node_of_rank(*found.attempt, *odd), *odd};
    found.first.set_node(found.output_rank->node);
    found.first.set_rank(*odd);
  }
}

}  // namespace

Result<Runs> parse_runs(std::string_view bytes) {
  Runs runs = flight::parse_records(bytes);
  if (runs.empty()) return fail("its record is empty, damaged, or of another version");
  return runs;
}

Evidence fetch_evidence(Session& session, Diagnosis& found) {
  Evidence evidence;
  if (!found.attempt) return evidence;
  const pb::Attempt& attempt = *found.attempt;
  if (attempt.has_saved_stacks()) {
    evidence.stacks = fetch_stacks(session, found.job, attempt, true);
    evidence.folded = fold_stacks(*evidence.stacks);
    blame_odd_rank(found, evidence.folded);
  }
  if (const auto lost = last_output_of_lost_node(session, attempt)) {
    found.output_rank = lost->source;
    evidence.output = *lost;
  } else if (found.output_rank) {
    evidence.output = fetch_last_output(session, attempt, *found.output_rank);
  }
  return evidence;
}

void ask_nodes_for_records(Session& session, const std::vector<NodeToAsk>& nodes, const RunsHandler& on_runs) {
  pb::StreamRequest request;
  request.set_read_flight_record(true);
  const auto parse = [](const pb::StreamReply& reply) { return parse_runs(reply.flight_record()); };
  ask_nodes(session, nodes, request, [&](const std::string& node, const Result<pb::StreamReply>& reply) {
    on_runs(node, reply.and_then(parse));
  });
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
