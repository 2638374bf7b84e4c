#include "scored/keeper/progress/pace_meter.hpp"

#include "libbase/os/files.hpp"
#include "libbase/os/random.hpp"
#include "scored/attempt/main_process.hpp"

namespace sc {
namespace {

std::optional<Glance> read_totals(pid_t thread) {
  const std::string text = read_file(fmt::format("/proc/{}/schedstat", thread)).value_or("");
  const auto fields = split(text, ' ');
  if (fields.size() < 2) return {};
  return Glance{is_waiting_for_others(kernel_wait_of(thread)),
                Duration(parse_number<std::int64_t>(fields[0]).value_or(0)),
                Duration(parse_number<std::int64_t>(fields[1]).value_or(0))};
}

}  // namespace

void PaceMeter::step(bool ranks_run, const std::function<pid_t(std::uint32_t)>& first_process, TimePoint now) {
  if (!ranks_run) {
    if (next_glance_ != kNever) core_.restart();
    next_glance_ = kNever;
    return;
  }
  const bool is_due = now >= next_glance_;
  if (is_due || next_glance_ == kNever) next_glance_ = now + core_.pause(random_id());
  if (!is_due) return;

  // A script may have gone on to its next program. The search for that is dear, so each glance has one at most.
  const std::size_t searched = glances_++ % std::max<std::size_t>(PaceCore::kGlancesPerPart, threads_.size());
  std::vector<Glance> glances;
  for (std::uint32_t local = 0; Thread & thread : threads_) {
    const bool searches = local == searched;
    const pid_t first = first_process(local++);
    const Thread before = thread;
    if (first == 0 || thread.id == 0) thread.id = first;
    if (searches && first != 0) thread.id = main_process_of(first);
    const auto totals = read_totals(thread.id);
    // A rank that does not run counts as waiting, since it holds up nobody.
    thread.totals = totals.value_or(Glance{.is_waiting = true});
    Glance& glance = glances.emplace_back(Glance{thread.totals.is_waiting});
    if (!totals || thread.id != before.id) continue;
    glance.ran = totals->ran - before.totals.ran;
    glance.delayed = totals->delayed - before.totals.delayed;
  }
  core_.add(glances);
}

}  // namespace sc
