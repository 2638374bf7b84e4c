// Tests how a rank's output is cut into lines.
#include "scored/keeper/output/line_assembler.hpp"

#include <gmock/gmock.h>

namespace sc {
namespace {

constexpr TimePoint kNow{1h};
constexpr WallTime kWall{480'000h};

std::string record_of(std::string_view text) {
  std::string record;
  append_record(record, {3, true, text, kWall});
  return record;
}

TEST(LineAssembler, HoldsAnUnfinishedLineBrieflyAndEndsOneAtACarriageReturn) {
  LineAssembler lines(3, true);
  std::string records;
  lines.feed("on", kNow, kWall, records);
  EXPECT_EQ(records, "");
  lines.feed("e\n10%\r20", kNow + 50ms, kWall, records);
  EXPECT_EQ(records, record_of("one\n10%\r"));
  lines.feed("%", kNow + 60ms, kWall, records);
  EXPECT_EQ(lines.flush_at(), kNow + 150ms);
  lines.flush(records);
  EXPECT_EQ(records, record_of("one\n10%\r") + record_of("20%"));
  EXPECT_EQ(lines.flush_at(), kNever);
}

TEST(LineAssembler, WaitsLongerForALineThatABufferCutButHoldsOnlySoMuch) {
  LineAssembler lines(3, true);
  std::string records;
  lines.feed(std::string(4096, 'x'), kNow, kWall, records);
  EXPECT_EQ(lines.flush_at(), kNow + 2s);
  lines.feed(std::string(kMiB, 'x'), kNow, kWall, records);
  EXPECT_EQ(records, record_of(std::string(kMiB + 4096, 'x')));
}

}  // namespace
}  // namespace sc
