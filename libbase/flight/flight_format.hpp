// The layout of a flight record, the same in memory, on disk and on the wire: a header and two rings of slots.
// Writers take no lock, so each slot carries a checksum, by which a reader knows one that was half written.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libbase/time/time.hpp"

namespace sc::flight {

// Its digit is the format's version. Numbers are little-endian.
inline constexpr std::string_view kMagic = "scorewatch fr 1\n";
// In a daemon's state folder.
inline constexpr std::string_view kFile = "flight";
inline constexpr std::string_view kPreviousFile = "flight.previous";
// With the folder's name, what /proc/PID/fd calls the running daemon's record.
inline constexpr std::string_view kMemoryFilePrefix = "flight-";

inline constexpr std::size_t kMaxLoops = 2;

// What is rare has a ring of its own, so that heartbeats do not push it out.
enum class Ring : std::uint8_t { kRoutine, kNotable };
inline constexpr std::array kRings{Ring::kRoutine, Ring::kNotable};

enum class Kind : std::uint8_t {
  kHandler,  // ran for `value` ns on a loop
  kSpan,     // lasted `value` ns, beside whatever else happened
  kMark,
  kGauge,
  kLog,  // `value` is its Level
};

struct Entry {
  Kind kind = Kind::kMark;
  TimePoint time;  // when it began
  std::int64_t value = 0;
  std::uint8_t loop = 0;
};

using Name = std::array<char, 80>;
Name to_name(std::string_view text);
std::string to_text(const Name& name);

struct LoopState {
  // For the loop, and for a thread that watches it. A name that is read while it changes may be a mix of two.
  void set_handler(std::string_view name);
  std::string current_handler();

  std::int64_t busy_since = 0;  // a stamp; 0 between handlers
  Name handler{};
};

struct Header {
  std::array<char, kMagic.size()> magic{};
  std::array<std::uint32_t, kRings.size()> slots{};
  std::array<std::uint64_t, kRings.size()> written{};
  std::int64_t pid = 0;
  std::int64_t started = 0;
  std::int64_t last_seen = 0;    // the process was running then, though its loop may not have been
  std::int64_t wall_offset = 0;  // add it to a stamp to get nanoseconds since 1970
  Name program{}, node{}, boot_id{};
  std::array<LoopState, kMaxLoops> loops{};

  std::size_t slot_offset(Ring ring, std::uint64_t number) const;
  std::size_t record_size() const;
};

constexpr std::size_t index_of(Ring ring) { return static_cast<std::size_t>(ring); }
constexpr std::size_t slot_size(Ring ring) { return ring == Ring::kRoutine ? 64 : 256; }

// `scale` multiplies the usual number of slots.
Header make_header(std::uint32_t scale);
// To a record that starts with `header`. Safe in any thread, and in a signal handler. A long text is cut.
void append(Header& header, Ring ring, const Entry& entry, std::string_view text);

struct ReadEntry : Entry {
  Ring ring = Ring::kRoutine;
  std::string text;
};

struct Record {
  Header header;
  std::vector<ReadEntry> entries;  // by time
  std::size_t torn = 0;
};

// Every record in `bytes`, whatever lies between them. One that is cut short gives the entries that it has.
std::vector<Record> parse_records(std::string_view bytes);

}  // namespace sc::flight
