#include "score/run/job_options.hpp"

#include <csignal>

#include "libbase/text/hostlist.hpp"
#include "libbase/text/line_pattern.hpp"
#include "libbase/text/signals.hpp"
#include "libbase/text/units.hpp"
#include "libcomm/job/job_spec.hpp"
#include "score/run/container_options.hpp"

namespace sc {
namespace {

constexpr std::uint32_t kMaxRanks = 1'000'000;
constexpr Duration kDefaultGrace = 10s;

// Reads the options that were given, and keeps the first error.
class OptionReader {
 public:
  template <typename Parse, typename Store>
  void read(std::string_view name, const std::optional<std::string>& text, Parse parse, Store store) {
    if (!text || !outcome_) return;
    if (const auto value = parse(*text)) {
      store(*value);
    } else {
      outcome_ = fail(R"({} "{}" {})", name, printable(*text, 200), value.error().message);
    }
  }

  const Result<>& outcome() const { return outcome_; }

 private:
  Result<> outcome_;
};

Result<std::uint32_t> parse_amount(std::string_view text) { return parse_count(text, kMaxRanks); }

Result<std::uint32_t> parse_restarts(std::string_view text) {
  if (text == "always") return kRestartAlways;
  if (const auto count = parse_number<std::uint32_t>(text)) return *count;
  return fail(R"(is not a number of restarts; give 0 or more, or "always")");
}

Result<pb::JobSpec::Mpi> parse_mpi(std::string_view text) {
  if (text == "auto") return pb::JobSpec::MPI_AUTO;
  if (text == "pmi") return pb::JobSpec::MPI_PMI;
  if (text == "pmix") return pb::JobSpec::MPI_PMIX;
  if (text == "none") return pb::JobSpec::MPI_NONE;
  return fail("is not available; use auto, pmi, pmix or none");
}

Result<std::string> parse_shell_command(std::string_view text) {
  if (trim(text).empty()) return fail("is empty; give a shell command");
  return std::string(text);
}

Result<std::string> parse_image(std::string_view text) {
  if (text.empty() || text.starts_with('-') || text.find(' ') != std::string_view::npos)
    return fail("is not the name of an image; give one such as ubuntu:24.04, and options with --container-arg");
  return std::string(text);
}

void read_container_options(OptionReader& reader, const JobOptions& options, pb::JobSpec& spec) {
  reader.read("--container", options.container, parse_image,
              [&](const auto& image) { spec.set_container_image(image); });
  reader.read("--cleanup", options.cleanup, parse_shell_command,
              [&](const auto& command) { spec.set_cleanup(command); });
  for (auto& word : split_container_arguments(options.container_arguments))
    spec.add_container_arguments(std::move(word));
}

void read_progress_options(OptionReader& reader, const JobOptions& options, pb::JobSpec& spec) {
  reader.read("--hang-timeout", options.hang_timeout, parse_duration,
              [&](auto time) { spec.set_hang_timeout(time.count()); });
  reader.read("--startup-timeout", options.startup_timeout, parse_duration,
              [&](auto time) { spec.set_startup_timeout(time.count()); });
  reader.read("--progress-regex", options.progress_regex, LinePattern::compile,
              [&](const LinePattern& /*valid*/) { spec.set_progress_regex(*options.progress_regex); });
  reader.read("--probe", options.probe, parse_shell_command,
              [&](const auto& command) { spec.set_probe(command); });
  spec.set_must_notify(options.must_notify);
}

}  // namespace

Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t most) {
  const auto count = parse_number<std::uint32_t>(text);
  if (!count || *count == 0 || *count > most) return fail("is not a whole number from 1 to {}", most);
  return *count;
}

Result<pb::JobSpec> make_job_spec(const JobOptions& options) {
  pb::JobSpec spec;
  spec.mutable_argv()->Add(options.command.begin(), options.command.end());
  spec.set_name(options.name.value_or(""));
  spec.set_detached(options.detach);
  spec.set_skip_link_check(options.no_link_check);
  spec.set_stop_signal(SIGTERM);
  spec.set_stop_grace(kDefaultGrace.count());

  OptionReader reader;
  reader.read("-N", options.nodes, parse_amount, [&](auto count) { spec.set_nodes(count); });
  reader.read("-n", options.ranks, parse_amount, [&](auto count) { spec.set_ranks(count); });
  reader.read("--ranks-per-node", options.ranks_per_node, parse_amount,
              [&](auto count) { spec.set_ranks_per_node(count); });
  reader.read("-w", options.node_list, expand_hostlist,
              [&](const Words& names) { spec.mutable_node_list()->Add(names.begin(), names.end()); });
  reader.read("--time", options.time, parse_duration, [&](auto time) { spec.set_time_limit(time.count()); });
  reader.read("--restart", options.restart, parse_restarts, [&](auto count) { spec.set_max_restarts(count); });
  reader.read("--patience", options.patience, parse_duration,
              [&](auto time) { spec.set_patience(time.count()); });
  reader.read("--stop-signal", options.stop_signal, parse_signal,
              [&](int number) { spec.set_stop_signal(number); });
  reader.read("--stop-grace", options.stop_grace, parse_duration,
              [&](auto time) { spec.set_stop_grace(time.count()); });
  reader.read("--mpi", options.mpi, parse_mpi, [&](auto mpi) { spec.set_mpi(mpi); });
  reader.read("--min-free-memory", options.min_free_memory, parse_size,
              [&](auto bytes) { spec.set_min_free_memory(bytes); });
  read_progress_options(reader, options, spec);
  read_container_options(reader, options, spec);
  if (!reader.outcome()) return fail(reader.outcome().error());
  if (!options.container && !options.container_arguments.empty())
    return fail("--container-arg has no container to apply to; add --container IMAGE");
  if ((options.progress_regex || options.probe || options.must_notify) && !watches_progress(spec)) {
    return fail(
        "--progress-regex, --probe and --notify say what progress is; add --hang-timeout or --startup-timeout "
        "to act on it");
  }
  if (options.command.empty()) return fail("no command to run; give one, as in `score run -N 2 -- hostname`");
  return spec;
}

}  // namespace sc
