#include "scwatch/etcd/etcd_client.hpp"

#include <nlohmann/json.hpp>

#include "libbase/text/units.hpp"
#include "scwatch/etcd/sealing.hpp"

namespace sc {
namespace {

using Json = nlohmann::json;

constexpr Duration kRepeatAfter = 100ms;
// A change of the members is refused the second time, so it is repeated only when it seems lost.
constexpr Duration kRepeatChangeAfter = 2s;
constexpr Duration kDefragmentLimit = 1min;

// The gateway writes 64-bit numbers as strings, and leaves out every field that has its default.
std::uint64_t number_in(const Json& object, const char* field) {
  return parse_number<std::uint64_t>(object.value(field, "0")).value_or(0);
}

const Json& list_in(const Json& object, const char* field) {
  static const Json none = Json::array();
  return object.contains(field) ? object.at(field) : none;
}

// Posts the request, and returns what `read` makes of the answer.
template <typename Read>
auto call(HttpRace& race, std::string_view path, const Json& request, Duration patience, Duration limit,
          Read read) -> Result<std::invoke_result_t<Read, const Json&>> {
  const std::string body = request.dump();
  // A large request gets the time to cross a slow network.
  const auto answer = race.post(path, body, patience + 1ms * static_cast<int>(body.size() / kKiB), limit);
  if (!answer) return fail(answer.error());
  try {
    return read(Json::parse(*answer));
  } catch (const std::exception& error) {
    return fail("etcd's answer to {} makes no sense: {}", path, printable(error.what(), 200));
  }
}

Result<> order(HttpRace& race, std::string_view path, const Json& request,
               Duration patience = kRepeatChangeAfter, Duration limit = EtcdClient::kLimit) {
  return race.post(path, request.dump(), patience, limit).map([](const std::string& /*answer*/) {});
}

Json condition_json(const EtcdCondition& condition) {
  const std::string key = to_base64(condition.key);
  if (condition.test == EtcdCondition::Test::kIsMissing)
    return {{"key", key}, {"target", "VERSION"}, {"result", "EQUAL"}, {"version", "0"}};
  const char* const result = condition.test == EtcdCondition::Test::kEquals ? "EQUAL" : "LESS";
  return {{"key", key}, {"target", "VALUE"}, {"result", result}, {"value", to_base64(condition.value)}};
}

Json operations_json(const std::vector<EtcdOperation>& operations) {
  Json list = Json::array();
  for (const auto& [verb, key, value_or_end] : operations) {
    Json fields{{"key", to_base64(key)}};
    fields[verb == EtcdOperation::Verb::kPut ? "value" : "range_end"] = to_base64(value_or_end);
    if (verb == EtcdOperation::Verb::kPut) {
      list.push_back({{"request_put", std::move(fields)}});
    } else if (verb == EtcdOperation::Verb::kDelete) {
      list.push_back({{"request_delete_range", std::move(fields)}});
    } else {
      fields["limit"] = std::to_string(kEtcdPage);
      list.push_back({{"request_range", std::move(fields)}});
    }
  }
  return list;
}

EtcdOutcome read_outcome(const Json& answer) {
  EtcdOutcome outcome{answer.value("succeeded", false), number_in(answer.at("header"), "revision")};
  for (const Json& response : list_in(answer, "responses")) {
    if (!response.contains("response_range")) continue;
    Words& values = outcome.values.emplace_back();
    for (const Json& pair : list_in(response.at("response_range"), "kvs"))
      values.push_back(from_base64(pair.value("value", "")).value());
  }
  return outcome;
}

std::vector<EtcdMember> read_members(const Json& answer) {
  std::vector<EtcdMember> members;
  for (const Json& member : list_in(answer, "members")) {
    members.push_back({number_in(member, "ID"), member.value("name", ""),
                       list_in(member, "peerURLs").get<Words>(), member.value("isLearner", false)});
  }
  return members;
}

EtcdStatus read_status(const Json& answer) {
  return {number_in(answer.at("header"), "member_id"),
          answer.value("isLearner", false),
          number_in(answer, "leader") != 0,
          number_in(answer, "dbSize"),
          number_in(answer, "dbSizeInUse"),
          list_in(answer, "errors").get<Words>()};
}

}  // namespace

Result<EtcdOutcome> EtcdClient::transact(const EtcdTransaction& transaction, Duration limit) {
  Json request{{"compare", Json::array()},
               {"success", operations_json(transaction.then)},
               {"failure", operations_json(transaction.otherwise)}};
  for (const EtcdCondition& condition : transaction.when)
    request["compare"].push_back(condition_json(condition));
  return call(race_, "/v3/kv/txn", request, kRepeatAfter, limit, read_outcome);
}

Result<> EtcdClient::compact(std::uint64_t revision) {
  return order(race_, "/v3/kv/compaction", {{"revision", std::to_string(revision)}});
}

Result<EtcdStatus> EtcdClient::status(Duration limit) {
  return call(race_, "/v3/maintenance/status", Json::object(), limit, limit, read_status);
}

Result<> EtcdClient::defragment() {
  return order(race_, "/v3/maintenance/defragment", Json::object(), kDefragmentLimit, kDefragmentLimit);
}

Result<std::vector<EtcdMember>> EtcdClient::members() {
  return call(race_, "/v3/cluster/member/list", Json::object(), kRepeatAfter, kLimit, read_members);
}

Result<std::vector<EtcdMember>> EtcdClient::add_learner(const Words& peer_urls) {
  return call(race_, "/v3/cluster/member/add", {{"peerURLs", peer_urls}, {"isLearner", true}},
              kRepeatChangeAfter, kLimit, read_members);
}

Result<> EtcdClient::promote(std::uint64_t member) {
  return order(race_, "/v3/cluster/member/promote", {{"ID", std::to_string(member)}}, kRepeatAfter);
}

Result<> EtcdClient::set_peer_urls(std::uint64_t member, const Words& peer_urls) {
  return order(race_, "/v3/cluster/member/update", {{"ID", std::to_string(member)}, {"peerURLs", peer_urls}});
}

Result<> EtcdClient::remove_member(std::uint64_t member) {
  return order(race_, "/v3/cluster/member/remove", {{"ID", std::to_string(member)}});
}

}  // namespace sc
