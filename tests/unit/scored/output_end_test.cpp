#include "scored/keeper/output/output_end.hpp"

#include "tests/unit/seeded.hpp"

namespace sc {
namespace {

std::string text_of_records(std::string_view records) {
  FrameDecoder decoder;
  decoder.feed(records);
  std::string text;
  for (auto frame = decoder.next(); frame && *frame; frame = decoder.next())
    text += parse_record(frame->value_or("")).value_or(OutputRecord()).text;
  return text;
}

TEST(OutputEnd, IsAlwaysTheUnbrokenEndOfTheOutput) {
  for_each_seed(200, [](Dice& dice) {
    OutputEnd end(1);
    std::string written;
    for (std::size_t left = 1 + dice.up_to(30); left > 0; --left) {
      std::string record;
      const std::string text = dice.bytes(1 + dice.up_to(dice.up_to(3) == 0 ? 9000 : 300));
      append_record(record, {.text = text});
      end.append(record, TimePoint());
      written += text;
    }
    const pb::LastRecords last = end.take(TimePoint() + 1s).value_or(pb::LastRecords());
    const std::string kept = text_of_records(last.records());
    EXPECT_TRUE(!kept.empty() && written.ends_with(kept));
    EXPECT_LE(last.records().size(), OutputEnd::kBytes);
    EXPECT_EQ(last.is_all(), kept == written);
  });
}

TEST(OutputEnd, OfAnAttachedJobIsSentAtOnceAndWholeWhileItIsShort) {
  EXPECT_FALSE(OutputEnd(1, false).take_whole());
  OutputEnd end(1, true);
  EXPECT_TRUE(end.take_whole().value().is_whole());
  std::string record;
  append_record(record, {.text = std::string(kMaxWholeOutputBytes / 2, 'x')});
  end.append(record, TimePoint());
  EXPECT_FALSE(end.take(TimePoint()).value().is_whole());
  const pb::LastRecords whole = end.take_whole().value();
  EXPECT_TRUE(whole.is_whole());
  EXPECT_EQ(whole.records(), record);
  end.append(record, TimePoint());
  EXPECT_FALSE(end.take_whole());
  EXPECT_TRUE(end.take(TimePoint()));
  end.append(record, TimePoint());
  EXPECT_FALSE(end.take(TimePoint()));
}

TEST(OutputEnd, IsSentSoonAfterASilenceAndSeldomInAFlood) {
  OutputEnd end(400);
  std::string record;
  append_record(record, {.text = "step\n"});
  int sent = 0;
  for (TimePoint now; now < TimePoint() + 10s; now += 10ms) {
    end.append(record, now);
    sent += end.take(now) ? 1 : 0;
  }
  EXPECT_EQ(sent, 5);
  EXPECT_TRUE(end.take(TimePoint() + 1min));
  EXPECT_EQ(end.due_at(), kNever);
  end.append(record, TimePoint() + 2min);
  EXPECT_EQ(end.due_at(), TimePoint() + 2min + 50ms);
}

}  // namespace
}  // namespace sc
