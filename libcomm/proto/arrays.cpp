#include "libcomm/proto/arrays.hpp"

#include <algorithm>

#include "libbase/ids.hpp"
#include "libbase/text/number_ranges.hpp"
#include "libbase/text/text.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxListedBytes = 200;

std::uint32_t size_of(const pb::ArraySpec::Range& range) {
  return ((range.last() - range.first()) / range.step()) + 1;
}

}  // namespace

Result<> check_array(const pb::ArraySpec& spec) {
  if (spec.ranges().empty()) return fail("has no index; give a range such as 0-19");
  if (spec.ranges_size() > kMaxTaskRanges)
    return fail("has more than {} parts; give ranges, or submit several arrays", kMaxTaskRanges);
  std::optional<std::uint32_t> last;
  for (const pb::ArraySpec::Range& range : spec.ranges()) {
    if (range.step() == 0) return fail("has a step of 0; give 1 or more, as in 0-20:5");
    if (range.first() > range.last())
      return fail("has a range that runs backwards; put the smaller index first");
    if (range.last() > kMaxTaskIndex) return fail("has an index above {}; use smaller ones", kMaxTaskIndex);
    if (last && range.first() <= *last)
      return fail("has parts that overlap at {}; let each begin after the last has ended", range.first());
    last = range.last();
  }
  if (task_count(spec) > kMaxTasks)
    return fail("has {} tasks, and the most is {}; submit several arrays", task_count(spec), kMaxTasks);
  return {};
}

std::uint32_t task_count(const pb::ArraySpec& spec) {
  std::uint32_t count = 0;
  for (const pb::ArraySpec::Range& range : spec.ranges()) count += size_of(range);
  return count;
}

std::uint32_t index_at(const pb::ArraySpec& spec, std::uint32_t position) {
  int range = 0;
  for (; position >= size_of(spec.ranges(range)); ++range) position -= size_of(spec.ranges(range));
  return spec.ranges(range).first() + (position * spec.ranges(range).step());
}

std::optional<std::uint32_t> position_of(const pb::ArraySpec& spec, std::uint32_t index) {
  std::uint32_t before = 0;
  for (const pb::ArraySpec::Range& range : spec.ranges()) {
    if (index >= range.first() && index <= range.last() && (index - range.first()) % range.step() == 0)
      return before + ((index - range.first()) / range.step());
    before += size_of(range);
  }
  return {};
}

bool set_has(std::string_view set, std::uint32_t position) {
  return position / 8 < set.size() &&
         (static_cast<unsigned char>(set[position / 8]) & (1U << (position % 8))) != 0;
}

void add_to_set(std::string& set, std::uint32_t position) {
  set.resize(std::max<std::size_t>(set.size(), (position / 8) + 1));
  set[position / 8] = static_cast<char>(static_cast<unsigned char>(set[position / 8]) | (1U << (position % 8)));
}

std::uint32_t tasks_to_begin(const pb::ArrayView& array) {
  return task_count(array.spec()) - array.active() - array.done() - array.failed() - array.cancelled();
}

std::uint32_t tasks_waiting(const pb::ArrayView& array) {
  return tasks_to_begin(array) + array.active() - array.running();
}

pb::JobState state_without_record(const pb::ArrayView& array, std::uint32_t position) {
  if (set_has(array.failed_set(), position)) return pb::FAILED;
  if (set_has(array.cancelled_set(), position)) return pb::CANCELLED;
  if (position < array.next()) return pb::DONE;
  return tasks_to_begin(array) > 0 ? pb::QUEUED : pb::CANCELLED;
}

std::string failed_indexes(const pb::ArrayView& array) {
  std::vector<std::uint32_t> indexes;
  std::uint32_t position = 0;
  for (const pb::ArraySpec::Range& range : array.spec().ranges()) {
    for (std::uint32_t offset = 0; offset < size_of(range) && position / 8 < array.failed_set().size();
         ++offset, ++position) {
      if (set_has(array.failed_set(), position)) indexes.push_back(range.first() + (offset * range.step()));
    }
  }
  return fold_ranges(indexes);
}

std::string describe_tasks(const pb::ArrayView& array) {
  Words parts{fmt::format("{} of {} done", array.done(), count_of(task_count(array.spec()), "task"))};
  if (array.failed() > 0)
    parts.push_back(
        fmt::format("{} failed ({})", array.failed(), printable(failed_indexes(array), kMaxListedBytes)));
  if (array.cancelled() > 0) parts.push_back(fmt::format("{} cancelled", array.cancelled()));
  if (array.running() > 0) parts.push_back(fmt::format("{} running", array.running()));
  if (tasks_waiting(array) > 0) parts.push_back(fmt::format("{} waiting", tasks_waiting(array)));
  return join(parts, ", ");
}

}  // namespace sc
