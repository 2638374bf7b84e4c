// Where the watcher's decisions are kept. Every kind of store must pass
// tests/unit/scwatch/store_conformance_test.cpp.
#pragma once

#include <functional>
#include <memory>

#include "libbase/result.hpp"
#include "scwatch/core/state/records.pb.h"

namespace sc {

// Numbers the watchers that have written to a store, one after another. A store refuses a commit whose term is
// older than that of its last one, so a watcher that has been replaced can no longer change it.
enum class Term : std::uint64_t {};

// Returns the term of a watcher that takes over from what it has loaded.
inline Term term_after(const pb::Batch& stored) { return Term{stored.cluster().term() + 1}; }

struct CommitResult {
  enum class Outcome : std::uint8_t {
    kCommitted,  // The batch is durable, and the store no longer gives the spec of any job that has ended.
    kFailed,     // The batch may have been written or not. Commit the same batch again.
    kDeposed,    // A later term has begun, and nothing more will be written under this one.
  };

  Outcome outcome = Outcome::kCommitted;
  std::string message;  // It says why, unless the batch was committed.
};

class Store {
 public:
  virtual ~Store() = default;

  // Returns all that the store holds. It blocks, so call it before the loop runs.
  virtual Result<pb::Batch> load() = 0;
  // Writes all of the batch or none of it, without blocking. `done` is called later from the loop, unless the
  // store is destroyed first. The caller must wait for it before the next commit.
  virtual void commit(Term term, std::shared_ptr<const pb::Batch> batch,
                      std::function<void(CommitResult)> done) = 0;
};

}  // namespace sc
