#include "libcomm/job/roles.hpp"

#include <algorithm>
#include <bitset>

#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxNameBytes = 40;

using RoleSet = std::bitset<kMaxRoles>;

// Returns, for each role, all those that its links lead to, directly or through others.
std::vector<RoleSet> follow_links(const pb::JobSpec& spec, RoleLink link) {
  std::vector<RoleSet> reached;
  for (const pb::JobRole& role : spec.roles()) {
    RoleSet& direct = reached.emplace_back();
    if (link == RoleLink::kBeside && role.has_beside()) direct.set(role.beside());
    if (link != RoleLink::kAfter) continue;
    for (const RoleIndex earlier : role.after()) direct.set(earlier);
  }
  for (std::size_t through = 0; through < reached.size(); ++through) {
    for (RoleSet& each : reached) {
      if (each.test(through)) each |= reached[through];
    }
  }
  return reached;
}

bool prepares_for_a_service(const pb::JobSpec& spec, RoleIndex role) {
  const auto is_service = [&](RoleIndex later) { return role_at(spec, later).is_service(); };
  return !is_checked(role_at(spec, role)) && std::ranges::any_of(dependents_of(spec, role), is_service);
}

template <typename Test>
bool holds_for_any_options(const pb::JobSpec& spec, Test test) {
  return test(spec) || std::ranges::any_of(spec.roles(), test, &pb::JobRole::options);
}

}  // namespace

const pb::JobRole& role_at(const pb::JobSpec& spec, RoleIndex role) {
  return has_roles(spec) ? spec.roles(static_cast<int>(role)) : pb::JobRole::default_instance();
}

const pb::JobSpec& options_of(const pb::JobSpec& spec, RoleIndex role) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): either result lives as long as the spec
  return has_roles(spec) ? role_at(spec, role).options() : spec;
}

bool has_containers(const pb::JobSpec& spec) {
  return holds_for_any_options(spec, [](const pb::JobSpec& one) { return !one.container_image().empty(); });
}

bool has_cleanup(const pb::JobSpec& spec) {
  return holds_for_any_options(spec, [](const pb::JobSpec& one) { return !one.cleanup().empty(); });
}

bool needs_hardware(const pb::JobSpec& spec) { return holds_for_any_options(spec, has_devices); }

bool is_checked(const pb::JobRole& role) {
  const pb::Readiness& tests = role.readiness();
  return tests.port() != 0 || !tests.http().empty() || !tests.command().empty() || !tests.line().empty();
}

std::vector<RoleIndex> dependents_of(const pb::JobSpec& spec, RoleIndex role) {
  std::vector<RoleIndex> dependents;
  const std::vector<RoleSet> awaited = follow_links(spec, RoleLink::kAfter);
  for (RoleIndex other = 0; other < awaited.size(); ++other) {
    if (awaited[other].test(role)) dependents.push_back(other);
  }
  return dependents;
}

Duration time_for_dependents(const pb::JobSpec& spec, RoleIndex role) {
  if (!has_roles(spec)) return {};
  // No chain is longer than the number of roles, so this many rounds find the slowest.
  std::vector<Duration> times(role_count(spec));
  for (RoleIndex round = 0; round < role_count(spec); ++round) {
    for (RoleIndex later = 0; later < role_count(spec); ++later) {
      const Duration stopped = times[later] + Duration(options_of(spec, later).stop_grace());
      for (const RoleIndex earlier : role_at(spec, later).after())
        times[earlier] = std::max(times[earlier], stopped);
    }
  }
  return times[role];
}

Duration time_to_stop_roles(const pb::JobSpec& spec) {
  Duration longest{};
  for (RoleIndex role = 0; role < role_count(spec); ++role)
    longest =
        std::max(longest, time_for_dependents(spec, role) + Duration(options_of(spec, role).stop_grace()));
  return longest;
}

bool ends_by_itself(const pb::JobSpec& spec) {
  for (RoleIndex role = 0; role < role_count(spec); ++role) {
    if (!role_at(spec, role).is_service() && !prepares_for_a_service(spec, role)) return true;
  }
  return false;
}

bool is_work_done(const pb::JobSpec& spec, const google::protobuf::RepeatedPtrField<pb::RoleState>& states) {
  const auto has_no_work = [&](const pb::RoleState& state) {
    return state.finished() || role_at(spec, state.role()).is_service();
  };
  return has_roles(spec) && std::ranges::all_of(states, has_no_work) && ends_by_itself(spec);
}

RoleIndex input_role(const pb::JobSpec& spec) {
  for (RoleIndex role = 0; role < role_count(spec); ++role) {
    const bool only_prepares = !is_checked(role_at(spec, role)) && !dependents_of(spec, role).empty();
    if (!role_at(spec, role).is_service() && !only_prepares) return role;
  }
  return 0;
}

std::string variable_suffix(std::string_view role_name) {
  std::string suffix;
  for (const unsigned char letter : role_name)
    suffix += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  return suffix;
}

Result<> check_role_name(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  };
  if (!name.empty() && name.size() <= kMaxNameBytes && std::ranges::all_of(name, is_allowed)) return {};
  return fail(R"(cannot be part of a variable's name; use 1 to {} of the letters a to z, digits, "-" and "_")",
              kMaxNameBytes);
}

std::optional<RoleIndex> find_cycle(const pb::JobSpec& spec, RoleLink link) {
  const std::vector<RoleSet> reached = follow_links(spec, link);
  for (RoleIndex role = 0; role < reached.size(); ++role) {
    if (reached[role].test(role)) return role;
  }
  return {};
}

}  // namespace sc
