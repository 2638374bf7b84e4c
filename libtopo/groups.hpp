// A union-find structure: it joins numbered things into groups, a pair at a time.
#pragma once

#include <algorithm>
#include <numeric>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace sc::topo {

class Groups {
 public:
  explicit Groups(std::size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  // Returns the lowest member of the group that `member` is in.
  std::size_t leader_of(std::size_t member) {
    while (parents_[member] != member) {
      parents_[member] = parents_[parents_[member]];
      member = parents_[member];
    }
    return member;
  }

  void join(std::size_t one, std::size_t other) {
    one = leader_of(one);
    other = leader_of(other);
    parents_[std::max(one, other)] = std::min(one, other);
  }

  // Joins the member with all those that were given the same key. The key's text must outlive this object.
  void join_by_key(std::size_t member, std::string_view key) {
    join(first_with_key_.emplace(key, member).first->second, member);
  }

  // Returns every group, in the order of their lowest members.
  std::vector<std::vector<std::size_t>> all() {
    std::vector<std::vector<std::size_t>> groups(parents_.size());
    for (std::size_t member = 0; member < parents_.size(); ++member)
      groups[leader_of(member)].push_back(member);
    std::erase_if(groups, [](const auto& group) { return group.empty(); });
    return groups;
  }

 private:
  std::vector<std::size_t> parents_;
  std::unordered_map<std::string_view, std::size_t> first_with_key_;
};

}  // namespace sc::topo
