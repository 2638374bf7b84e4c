// Tests how durations and sizes are parsed and written.
#include "libbase/text/units.hpp"

#include "tests/unit/libbase/checks.hpp"

namespace sc::checks {
namespace {

TEST(Units, ReadsDurations) {
  const std::initializer_list<std::pair<const char*, Duration>> cases{
      {"200ms", 200ms}, {" 1.5 s ", 1500ms}, {".5S", 500ms},      {"1h30m", 90min}, {"2 minutes 3 sec", 123s},
      {"0", 0s},        {"1d", 24h},         {"01:02:03", 3723s}, {"3650d", 87600h}};
  for (const auto& [text, length] : cases)
    EXPECT_EQ(must(parse_duration(text)).count(), length.count()) << text;
}

TEST(Units, NeverGuessesADuration) {
  EXPECT_TRUE(fails_with(parse_duration("3"), R"(has no unit; write "3s" or "3ms")"));
  EXPECT_TRUE(fails_with(parse_duration("3651d"), "too long"));
  for (const auto* text : {"", "s", "-3s", "1,5s", "5m30", "10:00", "1:30:", "1e3s", "inf", "3 weeks"}) {
    EXPECT_TRUE(fails_with(parse_duration(text), "is not a duration")) << text;
  }
}

TEST(Units, ReadsSizes) {
  EXPECT_EQ(must(parse_size("4096")), 4096U);
  EXPECT_EQ(must(parse_size("1.5 k")), 1536U);
  EXPECT_EQ(must(parse_size("2T")), std::uint64_t{2} << 40U);
  for (const auto* text : {"64M", "64MB", "64MiB", " 64 mib "}) EXPECT_EQ(must(parse_size(text)), 64 * kMiB);
  for (const auto* text : {"", "M", "-1M", "1,024", "1M1K", "64 bits", "99999999T"}) {
    EXPECT_TRUE(fails_with(parse_size(text), "is not a size")) << text;
  }
}

TEST(Units, FormatsForPeople) {
  EXPECT_EQ(format_duration(375ms), "375 ms");
  EXPECT_EQ(format_duration(3s), "3.0 s");
  EXPECT_EQ(format_duration(59'900ms), "1 min 0 s");
  EXPECT_EQ(format_duration(90min), "1 h 30 min");
  EXPECT_EQ(format_size(1023), "1023 bytes");
  EXPECT_EQ(format_size(1536), "1.5 KiB");
  EXPECT_EQ(format_size(16 * kMiB), "16.0 MiB");
  EXPECT_EQ(format_rfc3339(from_unix_ms(1'709'208'000'007)), "2024-02-29T12:00:00.007Z");
}

}  // namespace
}  // namespace sc::checks
