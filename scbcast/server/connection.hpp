// One client's socket, on libevent. It writes straight from shared buffers, and keeps only references to them.
//
// A bufferevent would copy each event for each subscriber, or spend a kilobyte on each reference.
#pragma once

#include <unordered_map>

#include "libbase/ids.hpp"
#include "libbase/os/fd.hpp"
#include "scbcast/server/libevent.hpp"
#include "scbcast/state/shared_message.hpp"

namespace sc {

// The memory that slow clients keep in use. A buffer that waits for several of them counts once.
class WaitingBytes {
 public:
  void hold(const SharedBytes& bytes) {
    if (bytes.owner && holders_[bytes.owner.get()]++ == 0) total_ += bytes.owner->size();
  }
  void release(const SharedBytes& bytes) {
    if (!bytes.owner || --holders_[bytes.owner.get()] > 0) return;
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
  // Called from the loop, never from inside a call to the connection. Each may destroy the connection.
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

  // False if the kernel or libevent is out of memory.
  bool start();
  // Sending takes these two steps, and may begin only while it is not busy. The first, which any thread may
  // take, returns how much the socket took at once. If the rest has to wait, on_drained() follows.
  std::size_t begin_send(const Batch& batch) const;
  void finish_send(const Batch& batch, std::size_t written);
  void end_output() const;

  bool is_busy() const { return !waiting_.empty(); }
  // When it last became busy.
  TimePoint busy_since() const { return busy_since_; }
  // When the socket last took any bytes, or was first asked to.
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
