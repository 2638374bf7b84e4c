#include "libcopy/merge.hpp"

#include <algorithm>
#include <set>

#include "libbase/text/text.hpp"
#include "libcopy/listing.hpp"
#include "libcopy/object.hpp"

namespace sc {
namespace {

bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('\0') == std::string_view::npos;
}

bool is_sound(const pb::Entry& entry) {
  const auto names = split(entry.path(), '/');
  const auto fits = [&](const pb::Extent& extent) {
    return extent.object().size() == kObjectIdBytes && extent.offset() <= entry.size() &&
           extent.length() <= entry.size() - extent.offset();
  };
  const bool has_known_type = S_ISREG(entry.mode()) || S_ISDIR(entry.mode()) || S_ISLNK(entry.mode());
  return has_known_type && names.size() > 1 && std::ranges::all_of(names, is_plain_name) &&
         std::ranges::all_of(entry.extents(), fits);
}

// A folder beats a file, since it may hold many.
auto precedence(const pb::Entry& entry) {
  return std::tuple(!entry.is_inherited(), S_ISDIR(entry.mode()), entry.modified());
}

bool is_worth_saving(const pb::Entry& loser, const pb::Entry* winner) {
  if (loser.is_inherited() || S_ISDIR(loser.mode())) return false;
  return winner == nullptr || winner->content() != loser.content() || winner->size() != loser.size();
}

// Returns the paths that some node has deleted, except for folders in which another has written since.
std::set<std::string_view> find_deleted(const std::vector<pb::Manifest>& manifests, const EntryMap& entries) {
  std::set<std::string_view> deleted;
  for (const pb::Manifest& manifest : manifests)
    deleted.insert(manifest.deleted().begin(), manifest.deleted().end());
  for (const auto& [path, chosen] : entries) {
    if (chosen.entry->is_inherited()) continue;
    for (std::string_view above = path; above.find('/') != std::string_view::npos; above = parent_of(above))
      deleted.erase(above);
  }
  return deleted;
}

}  // namespace

Result<> check_manifest(const pb::Manifest& manifest) {
  const auto unsound = std::ranges::find_if_not(manifest.entries(), is_sound);
  if (unsound == manifest.entries().end()) return {};
  return fail(R"(the copy is damaged: its entry "{}" makes no sense)", printable(unsound->path(), 200));
}

MergedTree merge_parts(const std::vector<pb::Manifest>& manifests) {
  MergedTree merged;
  std::vector<PartEntry> losers;
  for (std::size_t part = 0; part < manifests.size(); ++part) {
    for (const pb::Entry& entry : manifests[part].entries()) {
      PartEntry rival{&entry, part};
      const auto [place, is_first] = merged.entries.try_emplace(entry.path(), rival);
      if (is_first) continue;
      if (precedence(entry) > precedence(*place->second.entry)) std::swap(place->second, rival);
      losers.push_back(rival);
    }
  }

  const auto deleted = find_deleted(manifests, merged.entries);
  for (auto place = merged.entries.begin(); place != merged.entries.end();) {
    const std::string parent(parent_of(place->first));
    const auto above = merged.entries.find(parent);
    const bool has_folder = parent.find('/') == std::string::npos ||
                            (above != merged.entries.end() && S_ISDIR(above->second.entry->mode()));
    if (has_folder && !deleted.contains(place->first)) {
      ++place;
    } else {
      losers.push_back(place->second);
      place = merged.entries.erase(place);
    }
  }

  for (const PartEntry& loser : losers) {
    const auto winner = merged.entries.find(loser.entry->path());
    if (is_worth_saving(*loser.entry, winner == merged.entries.end() ? nullptr : winner->second.entry))
      merged.overruled.push_back(loser);
  }
  return merged;
}

}  // namespace sc
