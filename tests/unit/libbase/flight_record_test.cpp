// Tests the flight record's format, and that a stall and a crash are recorded.
#include <csignal>
#include <cstring>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libbase/daemon/daemon.hpp"
#include "libbase/flight/flight_format.hpp"
#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/loop/event_loop.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc {
namespace {

using flight::Ring;
using testing::ElementsAre;
using testing::HasSubstr;

class FlightFormat : public testing::Test {
 protected:
  FlightFormat() { new (bytes.data()) flight::Header(flight::make_header(1)); }

  void add(Ring ring, std::string_view text) {
    append(*reinterpret_cast<flight::Header*>(bytes.data()), ring, {.time = from_stamp(++time)}, text);
  }

  std::string bytes = std::string(flight::make_header(1).record_size(), '\0');
  std::int64_t time = 0;
};

Words texts_of(const flight::Record& record) {
  Words texts;
  for (const auto& entry : record.entries) texts.push_back(entry.text);
  return texts;
}

TEST_F(FlightFormat, RoutineEntriesPushOutOnlyTheirOwnKind) {
  add(Ring::kNotable, "rare");
  for (int number = 1; number <= 5000; ++number) add(Ring::kRoutine, std::to_string(number));
  const Words texts = texts_of(flight::parse_records(bytes).at(0));
  ASSERT_EQ(texts.size(), 2049);
  EXPECT_THAT((Words{texts[0], texts[1], texts.back()}), ElementsAre("rare", "2953", "5000"));
}

TEST_F(FlightFormat, ALongTextIsCutBetweenCharacters) {
  const std::string start(30, 'x');  // A routine slot has room for 32 bytes.
  add(Ring::kRoutine, start + "日本");
  add(Ring::kRoutine, start + "éé");
  EXPECT_THAT(texts_of(flight::parse_records(bytes).at(0)), ElementsAre(start, start + "é"));
}

TEST_F(FlightFormat, ATornEntryIsCountedAndCostsNoOther) {
  for (const char* text : {"first", "second", "third"}) add(Ring::kNotable, text);
  bytes[bytes.find("second") + 3] = 'X';
  const flight::Record record = flight::parse_records(bytes).at(0);
  EXPECT_EQ(record.torn, 1);
  EXPECT_THAT(texts_of(record), ElementsAre("first", "third"));
}

TEST_F(FlightFormat, RecordsAreFoundAmongOtherBytesAndWhenCutShort) {
  add(Ring::kRoutine, "early");
  add(Ring::kNotable, "late");
  const auto records = flight::parse_records("banner\n" + bytes.substr(0, 5000) + bytes + bytes.substr(0, 50));
  ASSERT_EQ(records.size(), 2);
  EXPECT_THAT(texts_of(records[0]), ElementsAre("early"));
  EXPECT_THAT(texts_of(records[1]), ElementsAre("early", "late"));
  std::memset(&bytes[flight::kMagic.size()], 0xff, 100);
  EXPECT_TRUE(flight::parse_records(bytes).empty());
}

// Blocks until the log has reported the stall and the record is on the disk, and then crashes.
void crash_once_reported(const Path& folder) {
  const TimePoint deadline = boot_now() + 30s;
  for (const char* file : {"log", "flight"}) {
    while (read_file(folder / file).value_or("").empty() && boot_now() < deadline)
      std::this_thread::sleep_for(1ms);
  }
  std::abort();
}

constexpr int kPostLine = __LINE__ + 5;
void stall_and_crash(const Path& folder) {
  (void)start_log("scored", "n1", {.file = folder / "log"});
  start_flight_recorder(folder, 100ms);
  EventLoop loop;
  loop.post([&] { crash_once_reported(folder); });
  loop.run();
}

TEST(FlightRecorderDeathTest, AStalledHandlerIsNamedWhileItStallsAndAfterItsCrash) {
  const test::ScratchFolder folder;
  EXPECT_EXIT(stall_and_crash(folder.path()), testing::KilledBySignal(SIGABRT), "");
  const std::string handler = fmt::format("flight_record_test.cpp:{}", kPostLine);
  EXPECT_THAT(*read_file(folder.path() / "log"),
              HasSubstr("WARNING scored: <n1> the loop is stalled: it has been in " + handler + " for"));
  const flight::Record record = flight::parse_records(*read_file(folder.path() / "flight")).at(0);
  EXPECT_THAT(texts_of(record), testing::Contains("crashed with SIGABRT"));
  EXPECT_NE(record.header.loops[0].busy_since, 0);
  EXPECT_EQ(flight::to_text(record.header.loops[0].handler), handler);
}

}  // namespace
}  // namespace sc
