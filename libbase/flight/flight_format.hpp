// The layout of a flight record, which is the same in memory, on disk and on the wire: a header and two rings
// of slots. Writers take no lock, so each slot has a checksum, by which a reader can tell that it was half
// written.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libbase/time/time.hpp"

namespace sc::flight {

// The digit is the format's version. All numbers in a record are little-endian.
inline constexpr std::string_view kMagic = "scorewatch fr 1\n";
// These two files are in a daemon's state folder.
inline constexpr std::string_view kFile = "flight";
inline constexpr std::string_view kPreviousFile = "flight.previous";
// In /proc/PID/fd, a running daemon's record is named by this prefix and the name of its state folder.
inline constexpr std::string_view kMemoryFilePrefix = "flight-";

inline constexpr std::size_t kMaxLoops = 2;

// Rare entries have a ring of their own, so that heartbeats do not push them out.
enum class Ring : std::uint8_t { kRoutine, kNotable };
inline constexpr std::array kRings{Ring::kRoutine, Ring::kNotable};

enum class Kind : std::uint8_t {
  kHandler,  // A handler ran on a loop for `value` nanoseconds.
  kSpan,     // Something lasted `value` nanoseconds, and may overlap other entries.
  kMark,
  kGauge,
  kLog,  // A line was logged, and `value` is its Level.
};

struct Entry {
  Kind kind = Kind::kMark;
  TimePoint time;  // When the event began.
  std::int64_t value = 0;
  std::uint8_t loop = 0;
};

using Name = std::array<char, 80>;
Name to_name(std::string_view text);
std::string to_text(const Name& name);

struct LoopState {
  // The loop sets the name, and another thread reads it. A read during a change may see a mix of two names.
  void set_handler(std::string_view name);
  std::string current_handler();

  std::int64_t busy_since = 0;  // The stamp at which the handler began, or 0 between handlers.
  Name handler{};
};

struct Header {
  std::array<char, kMagic.size()> magic{};
  std::array<std::uint32_t, kRings.size()> slots{};
  std::array<std::uint64_t, kRings.size()> written{};
  std::int64_t pid = 0;
  std::int64_t started = 0;
  std::int64_t last_seen = 0;    // The process was running at this stamp, though its loop may not have been.
  std::int64_t wall_offset = 0;  // Adding it to a stamp gives nanoseconds since 1970.
  Name program{}, node{}, boot_id{};
  std::array<LoopState, kMaxLoops> loops{};

  std::size_t slot_offset(Ring ring, std::uint64_t number) const;
  std::size_t record_size() const;
};

constexpr std::size_t index_of(Ring ring) { return static_cast<std::size_t>(ring); }
constexpr std::size_t slot_size(Ring ring) { return ring == Ring::kRoutine ? 64 : 256; }

// Returns the header of an empty record with `scale` times the usual number of slots.
Header make_header(std::uint32_t scale);
// Appends to the record that starts at `header`, cutting a long text. It is safe in any thread or signal
// handler.
void append(Header& header, Ring ring, const Entry& entry, std::string_view text);

struct ReadEntry : Entry {
  Ring ring = Ring::kRoutine;
  std::string text;
};

struct Record {
  Header header;
  std::vector<ReadEntry> entries;  // In order of time.
  std::size_t torn = 0;
};

// Returns every record in `bytes`, skipping what lies between them. A cut record gives the entries that it has.
std::vector<Record> parse_records(std::string_view bytes);

}  // namespace sc::flight
