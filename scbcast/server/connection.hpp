// Handles one client's socket on libevent. It writes straight from shared buffers, and keeps only references to
// them. libevent's bufferevent would copy each event for each subscriber, or spend a kilobyte on each
// reference.
#pragma once

#include <unordered_map>

#include "libbase/ids.hpp"
#include "libbase/os/fd.hpp"
#include "scbcast/server/libevent.hpp"
#include "scbcast/state/shared_message.hpp"

namespace sc {

// Counts the memory that slow clients keep in use. A buffer that waits for several of them counts once.
class WaitingBytes {
 public:
  void hold(const SharedBytes& bytes) {
    if (!bytes.owner) return;
    const std::size_t holders = ++holders_[bytes.owner.get()];
    if (holders == 1) total_ += bytes.owner->size();
  }
  void release(const SharedBytes& bytes) {
    if (!bytes.owner) return;
    const std::size_t holders = --holders_[bytes.owner.get()];
    if (holders > 0) return;
    holders_.erase(bytes.owner.get());
    total_ -= bytes.owner->size();
  }
  std::size_t total() const { return total_; }

 private:
  std::unordered_map<const std::string*, std::size_t> holders_;
  std::size_t total_ = 0;
};

class Connection {
 public:
  // The loop calls these methods, never from inside a call to the connection. Each may destroy the connection.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void on_input(PeerId id, std::string_view bytes) = 0;
    virtual void on_input_ended(PeerId id) = 0;
    virtual void on_drained(PeerId id) = 0;
    virtual void on_broken(PeerId id) = 0;
  };

  Connection(event_base& base, Fd socket, PeerId id, Owner& owner, WaitingBytes& waiting_bytes);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Starts reading. Returns false if the kernel or libevent is out of memory.
  bool start();
  // These two steps send a batch, and may be taken only while the connection is not busy. The first may run on
  // any thread, and returns how much the socket took at once. The second keeps the rest, if there is any, and
  // on_drained() follows when that has been written.
  std::size_t begin_send(const Batch& batch) const;
  void finish_send(const Batch& batch, std::size_t written);
  void end_output() const;

  bool is_busy() const { return !waiting_.empty(); }
  // Returns when the connection last became busy.
  TimePoint busy_since() const { return busy_since_; }
  // Returns when the socket last took any bytes, or was last given a new batch.
  TimePoint last_progress() const { return last_progress_; }

 private:
  void on_readable();
  void on_writable();

  Fd socket_;
  PeerId id_;
  Owner& owner_;
  WaitingBytes& waiting_bytes_;
  Owned<event> readable_;
  Owned<event> writable_;
  Batch waiting_;
  TimePoint busy_since_;
  TimePoint last_progress_;
};

}  // namespace sc
