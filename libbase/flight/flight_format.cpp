#include "libbase/flight/flight_format.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <optional>

#include "libbase/text/text.hpp"

namespace sc::flight {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kHeaderBytes = 1024;
constexpr std::uint32_t kMaxSlots = 1U << 16U;
static_assert(sizeof(Header) <= kHeaderBytes);

// The fixed part of a slot, which the entry's text follows.
struct SlotHead {
  std::uint32_t checksum;  // It covers the other fields and the text.
  Kind kind;
  std::uint8_t loop;
  std::uint16_t length;
  std::uint64_t number;  // It counts from 1, so that 0 marks an unused slot.
  std::int64_t time;
  std::int64_t value;
};

// Returns the FNV-1a hash of a slot.
std::uint32_t checksum_of(const SlotHead& head, std::string_view text) {
  std::uint32_t sum = 2166136261U;
  const auto bytes = std::bit_cast<std::array<char, sizeof head>>(head);
  for (const auto part : {std::string_view(bytes.data(), bytes.size()).substr(sizeof head.checksum), text}) {
    for (const char byte : part) sum = (sum ^ static_cast<unsigned char>(byte)) * 16777619U;
  }
  return sum;
}

// Returns as many whole characters of `text` as fit in `room` bytes.
std::string_view cut(std::string_view text, std::size_t room) {
  if (text.size() <= room) return text;
  std::size_t fitting = 0;
  for (std::size_t end = 0; end <= room; end += first_utf8_char(text.substr(end)).bytes) fitting = end;
  return text.substr(0, fitting);
}

template <typename Plain>
Plain read_plain(std::string_view bytes) {
  std::array<char, sizeof(Plain)> copy{};
  bytes.copy(copy.data(), copy.size());
  return std::bit_cast<Plain>(copy);
}

void read_ring(std::string_view bytes, Ring ring, Record& record) {
  std::vector<std::pair<std::uint64_t, ReadEntry>> found;
  for (std::uint32_t slot = 0; slot < record.header.slots[index_of(ring)]; ++slot) {
    const std::size_t offset = record.header.slot_offset(ring, slot);
    if (offset + slot_size(ring) > bytes.size()) break;
    const auto head = read_plain<SlotHead>(bytes.substr(offset));
    if (head.number == 0) continue;
    const auto text = bytes.substr(offset + sizeof head, slot_size(ring) - sizeof head).substr(0, head.length);
    if (head.checksum != checksum_of(head, text)) {
      ++record.torn;
      continue;
    }
    found.emplace_back(
        head.number,
        ReadEntry{{head.kind, from_stamp(head.time), head.value, head.loop}, ring, std::string(text)});
  }
  std::ranges::sort(found, {}, [](const auto& one) { return one.first; });
  for (auto& one : found) record.entries.push_back(std::move(one.second));
}

std::optional<Record> read_record(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes) return {};
  Record record{.header = read_plain<Header>(bytes)};
  const auto is_sane = [](std::uint32_t slots) { return slots > 0 && slots <= kMaxSlots; };
  if (!std::ranges::all_of(record.header.slots, is_sane)) return {};
  for (const Ring ring : kRings) read_ring(bytes, ring, record);
  std::ranges::stable_sort(record.entries, {}, &Entry::time);
  return record;
}

}  // namespace

Name to_name(std::string_view text) {
  Name name{};
  std::ranges::copy(cut(text, name.size()), name.begin());
  return name;
}

std::string to_text(const Name& name) { return {name.begin(), std::ranges::find(name, '\0')}; }

void LoopState::set_handler(std::string_view name) {
  const Name padded = to_name(name);
  for (std::size_t i = 0; i < padded.size(); ++i)
    std::atomic_ref(handler[i]).store(padded[i], std::memory_order_relaxed);
}

std::string LoopState::current_handler() {
  Name name{};
  for (std::size_t i = 0; i < name.size(); ++i) name[i] = std::atomic_ref(handler[i]);
  return to_text(name);
}

std::size_t Header::slot_offset(Ring ring, std::uint64_t number) const {
  const std::size_t before = ring == Ring::kRoutine ? 0 : slots[0] * slot_size(Ring::kRoutine);
  return kHeaderBytes + before + number % slots[index_of(ring)] * slot_size(ring);
}

std::size_t Header::record_size() const {
  return slot_offset(Ring::kNotable, 0) + slots[1] * slot_size(Ring::kNotable);
}

Header make_header(std::uint32_t scale) {
  Header header{.slots = {2048 * scale, 512 * scale}};
  std::ranges::copy(kMagic, header.magic.begin());
  return header;
}

void append(Header& header, Ring ring, const Entry& entry, std::string_view text) {
  const std::uint64_t number = std::atomic_ref(header.written[index_of(ring)])++;
  text = cut(text, slot_size(ring) - sizeof(SlotHead));
  SlotHead head{0,          entry.kind,           entry.loop, static_cast<std::uint16_t>(text.size()),
                number + 1, to_stamp(entry.time), entry.value};
  head.checksum = checksum_of(head, text);
  char* const slot = reinterpret_cast<char*>(&header) + header.slot_offset(ring, number);
  std::memcpy(slot, &head, sizeof head);
  text.copy(slot + sizeof head, text.size());
}

// No entry can contain the magic, which ends in a line feed. So the next magic always ends a record, even one
// that was cut short.
std::vector<Record> parse_records(std::string_view bytes) {
  std::vector<Record> records;
  for (std::size_t start = bytes.find(kMagic); start != std::string_view::npos;) {
    const std::size_t next = bytes.find(kMagic, start + 1);
    if (auto record = read_record(bytes.substr(start, next - start))) records.push_back(std::move(*record));
    start = next;
  }
  return records;
}

}  // namespace sc::flight
