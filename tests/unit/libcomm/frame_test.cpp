// Tests frames, and the queue that they wait in.
#include "libcomm/proto/frame.hpp"

#include "libbase/text/text.hpp"
#include "libcomm/job/output_record.hpp"
#include "libcomm/proto/hello.pb.h"
#include "libcomm/proto/send_queue.hpp"
#include "tests/unit/libbase/checks.hpp"
#include "tests/unit/seeded.hpp"

namespace sc::checks {
namespace {

using namespace std::string_view_literals;

Words take_all(FrameDecoder& decoder) {
  Words frames;
  while (const auto frame = must(decoder.next())) frames.emplace_back(*frame);
  return frames;
}

TEST(Frame, IsABigEndianLengthAndTheMessage) {
  pb::Hello hello;
  hello.set_identity(std::string(300, '\xff'));
  const std::string frame = encode_frame(hello);
  EXPECT_EQ(frame.substr(0, kFrameHeaderBytes), "\0\0\x01\x2f"sv);
  pb::Hello copy;
  ASSERT_TRUE(parse_message(frame.substr(kFrameHeaderBytes), copy));
  EXPECT_EQ(copy.identity(), hello.identity());
  EXPECT_FALSE(parse_message(frame.substr(kFrameHeaderBytes, 100), copy));
}

TEST(Frame, DecodesAlikeHoweverTheBytesAreCut) {
  constexpr auto kBytes = "\0\0\0\3one\0\0\0\0\0\0\0\5three\0\0\0\4fo"sv;
  for (std::size_t step = 1; step <= kBytes.size(); ++step) {
    FrameDecoder decoder;
    Words frames;
    for (std::size_t at = 0; at < kBytes.size(); at += step) {
      decoder.feed(kBytes.substr(at, step));
      for (const auto& frame : take_all(decoder)) frames.push_back(frame);
    }
    EXPECT_EQ(frames, (Words{"one", "", "three"})) << "in pieces of " << step;
  }
}

TEST(Frame, AnyFramesSurviveAnyCuts) {
  for_each_seed(300, [](Dice& dice) {
    const std::vector<std::size_t> scales{1, 8, 600};
    Words sent(dice.up_to(10));
    std::string stream;
    for (auto& frame : sent) {
      frame = dice.bytes(dice.up_to(dice.one_of(scales)));
      append_u32(stream, static_cast<std::uint32_t>(frame.size()));
      stream += frame;
    }
    FrameDecoder decoder;
    Words received;
    for (std::string_view rest = stream; !rest.empty();) {
      const std::string_view piece = rest.substr(0, dice.up_to(dice.one_of(scales)));
      rest.remove_prefix(piece.size());
      decoder.feed(piece);
      for (const auto& frame : take_all(decoder)) received.push_back(frame);
    }
    EXPECT_EQ(received, sent);
  });
}

TEST(Frame, TooLongALengthFailsBeforeItsBodyArrives) {
  FrameDecoder decoder(4);
  decoder.feed("\0\0\0\4four"sv);
  EXPECT_EQ(take_all(decoder), Words{"four"});
  decoder.feed("\0\0\0\5"sv);
  EXPECT_TRUE(fails_with(decoder.next(), "5 bytes is over the limit of 4 bytes"));
}

TEST(Frame, CarriesAnOutputRecord) {
  std::string bytes;
  append_record(bytes, {70'000, true, "a\0b"sv, from_unix_ms(1'800'000'000'123)});
  FrameDecoder decoder;
  decoder.feed(bytes);
  const std::string frame = take_all(decoder).at(0);
  const OutputRecord record = parse_record(frame).value_or(OutputRecord{});
  EXPECT_EQ(record.rank, 70'000U);
  EXPECT_TRUE(record.is_error);
  EXPECT_EQ(record.text, "a\0b"sv);
  EXPECT_EQ(to_unix_ms(record.time), 1'800'000'000'123);
  EXPECT_FALSE(parse_record("abc"));
  EXPECT_FALSE(parse_record(frame.substr(0, 11)));
}

TEST(Frame, CarriesAnOutputRecordOfTheFirstRelease) {
  const OutputRecord record = parse_record("\0\0\0\7text"sv).value_or(OutputRecord{});
  EXPECT_EQ(record.rank, 3U);
  EXPECT_TRUE(record.is_error);
  EXPECT_EQ(record.text, "text");
  EXPECT_EQ(record.time, WallTime());
}

TEST(SendQueue, TakesAllOrNothingAndKeepsTheOrder) {
  SendQueue queue(5);
  ASSERT_TRUE(queue.push("") && queue.push("abc"));
  EXPECT_FALSE(queue.push("xyz"));
  queue.consume(1);
  ASSERT_TRUE(queue.push("def"));
  EXPECT_EQ(queue.size(), 5U);
  EXPECT_EQ(queue.front(), "bc");
  queue.consume(2);
  EXPECT_EQ(queue.front(), "def");
  queue.consume(3);
  EXPECT_TRUE(queue.empty());
}

TEST(SendQueue, BehavesLikeOneBoundedString) {
  for_each_seed(200, [](Dice& dice) {
    const std::size_t limit = dice.up_to(40);
    SendQueue queue(limit);
    std::string model;
    for (int step = 0; step < 100; ++step) {
      if (model.empty() || dice.up_to(1) == 0) {
        const std::string bytes = dice.bytes(dice.up_to(12));
        const bool fits = model.size() + bytes.size() <= limit;
        ASSERT_EQ(queue.push(bytes), fits);
        if (fits) model += bytes;
      } else {
        const std::string_view front = queue.front();
        ASSERT_TRUE(!front.empty() && model.starts_with(front));
        const std::size_t written = dice.up_to(front.size());
        queue.consume(written);
        model.erase(0, written);
      }
      ASSERT_EQ(queue.size(), model.size());
      ASSERT_EQ(queue.empty(), model.empty());
    }
  });
}

}  // namespace
}  // namespace sc::checks
