// The few calls of etcd's API that the watcher uses, over its JSON gateway. Every call blocks, for ten seconds
// at most unless it says otherwise. After an error, the request may have been carried out or not.
#pragma once

#include "libbase/text/text.hpp"
#include "scwatch/etcd/http_race.hpp"

namespace sc {

struct EtcdCondition {
  // A key that is missing has no value, so it meets only the last of these.
  enum class Test : std::uint8_t { kEquals, kIsLess, kIsMissing };

  std::string key;
  Test test = Test::kEquals;
  std::string value;
};

struct EtcdOperation {
  enum class Verb : std::uint8_t { kPut, kGet, kDelete };

  static EtcdOperation put(std::string key, std::string value) {
    return {Verb::kPut, std::move(key), std::move(value)};
  }
  // These two take one key, or all from `key` up to but without `end`. A get returns at most kEtcdPage values.
  static EtcdOperation get(std::string key, std::string end = {}) {
    return {Verb::kGet, std::move(key), std::move(end)};
  }
  static EtcdOperation remove(std::string key, std::string end) {
    return {Verb::kDelete, std::move(key), std::move(end)};
  }

  Verb verb = Verb::kGet;
  std::string key;
  std::string value_or_end;
};

inline constexpr std::size_t kEtcdPage = 64;

struct EtcdTransaction {
  std::vector<EtcdCondition> when;
  std::vector<EtcdOperation> then;
  std::vector<EtcdOperation> otherwise;
};

struct EtcdOutcome {
  bool succeeded = false;
  std::uint64_t revision = 0;
  std::vector<Words> values;  // For each get that was carried out, in the order of the keys.

  // Returns the value that a get of one key found, which is empty if the key is missing.
  std::string value(std::size_t get) const {
    return get < values.size() && !values[get].empty() ? values[get][0] : "";
  }
};

struct EtcdMember {
  std::uint64_t id = 0;
  std::string name;  // It is empty until the member has first started.
  Words peer_urls;
  bool is_learner = false;
};

struct EtcdStatus {
  std::uint64_t member_id = 0;
  bool is_learner = false;
  bool has_leader = false;
  std::uint64_t file_bytes = 0;
  std::uint64_t used_bytes = 0;
  Words errors;
};

class EtcdClient {
 public:
  static constexpr Duration kLimit = 10s;

  explicit EtcdClient(EtcdAccess access) : race_(std::move(access)) {}

  Result<EtcdOutcome> transact(const EtcdTransaction& transaction, Duration limit = kLimit);
  // Frees the values that were replaced or deleted up to this revision.
  Result<> compact(std::uint64_t revision);

  // These two concern the member that answers.
  Result<EtcdStatus> status(Duration limit);
  Result<> defragment();

  Result<std::vector<EtcdMember>> members();
  // Adds a member that has no vote yet, so that the others keep their majority whatever becomes of it. Returns
  // all the members.
  Result<std::vector<EtcdMember>> add_learner(const Words& peer_urls);
  // Gives a learner its vote. It fails until the learner has caught up.
  Result<> promote(std::uint64_t member);
  Result<> set_peer_urls(std::uint64_t member, const Words& peer_urls);
  Result<> remove_member(std::uint64_t member);

 private:
  HttpRace race_;
};

}  // namespace sc
