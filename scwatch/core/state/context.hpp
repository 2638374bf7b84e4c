// What every part of the watcher's core works with: the config, the time, and the ways to the shell and the
// store. It knows nothing of nodes or jobs.
#pragma once

#include <random>

#include "libbase/config/config.hpp"
#include "scwatch/core/state/mandate.hpp"
#include "scwatch/core/state/watcher_list.hpp"

namespace sc {

class Context {
  std::mt19937_64 random_;

 public:
  Context(Config read_config, const pb::Batch& stored, std::uint64_t seed, Now start, Mandate given = {})
      : random_(seed),
        config(std::move(read_config)),
        run_id(random()),
        mandate(given),
        agenda(start),
        journal(agenda, effects, stored.cluster()),
        events(agenda, effects, journal, stored),
        watchers(config, journal, events) {
    if (stored.cluster().store_id() == 0) journal.edit().set_store_id(random() | 1U);
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  TimePoint now() const { return agenda.now().time; }
  std::int64_t unix_ms() const { return to_unix_ms(agenda.now().wall); }
  Duration timeout() const { return config.watch.timeout; }
  std::uint64_t random() { return random_(); }

  // Logs a line about a node, or about the watcher itself if `node` is empty.
  void log(Level level, std::string node, std::string message) {
    effects.add(LogLine{level, std::move(node), std::move(message)});
  }

  const Config config;
  const std::uint64_t run_id;  // It is new with each start of the watcher, and with each takeover.
  Mandate mandate;
  Agenda agenda;
  Effects effects;
  Journal journal;
  Events events;
  WatcherList watchers;
};

}  // namespace sc
