// Tests the tools for text, and the encodings that a file may have.
#include "libbase/text/text.hpp"

#include "libbase/text/encoding.hpp"
#include "libbase/text/table.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc::checks {
namespace {

using namespace std::string_view_literals;

TEST(Text, SplitsJoinsAndReplaces) {
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim("  "), "");
  EXPECT_EQ(split("a,,b,", ','), (std::vector{"a"sv, ""sv, "b"sv, ""sv}));
  EXPECT_EQ(join({"", "a", "b"}, "-"), "-a-b");
  EXPECT_EQ(replace_all("{n}.{n}!", "{n}", "<{n}>"), "<{n}>.<{n}>!");
  EXPECT_EQ(replace_all("ab", "", "x"), "ab");
  EXPECT_EQ(count_of(1, "node") + ", " + count_of(0, "job"), "1 node, 0 jobs");
}

TEST(Text, ANumberIsTheWholeTextAndInRange) {
  EXPECT_EQ(parse_number<std::uint8_t>("255"), 255);
  for (const auto* text : {"", "256", "-1", "1x", " 1"}) EXPECT_FALSE(parse_number<std::uint8_t>(text)) << text;
}

TEST(Text, PrintableIsOneLineOfValidUtf8) {
  EXPECT_EQ(printable("né 日本 🙂"), "né 日本 🙂");
  EXPECT_EQ(printable("a\n\x1b[2J\0\x7f"sv), R"(a\x0a\x1b[2J\x00\x7f)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)") << "a C1 control";
  EXPECT_EQ(printable("\xe0\x80\xaf"), R"(\xe0\x80\xaf)") << "overlong";
  EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)") << "a surrogate";
  EXPECT_EQ(printable("\xe6\x97"), R"(\xe6\x97)") << "cut short";
  EXPECT_EQ(printable("日本語", 4), "日本...");
}

TEST(Text, WidthCountsTheColumnsOfATerminal) {
  EXPECT_EQ(width_of("né"), 2U);
  EXPECT_EQ(width_of("日本🙂"), 6U);
  EXPECT_EQ(width_of("e\xcc\x81"), 1U) << "a combining accent";
  EXPECT_EQ(width_of("\xe6\x97"), 2U) << "invalid bytes";
  EXPECT_EQ(align({{"日本", "a"}, {"n1", "b"}}), "日本  a\nn1    b\n");
}

TEST(Text, QuotesForAShell) {
  EXPECT_EQ(shell_join({"ls", "-l", "", "a b", "$HOME", "*", "it's"}),
            R"(ls -l '' 'a b' '$HOME' '*' 'it'\''s')");
}

TEST(Text, SuggestsOnlyANearWord) {
  const Words known{"timeout", "on_timeout", "patience"};
  EXPECT_EQ(closest_word("timeuot", known), "timeout");
  EXPECT_EQ(closest_word("On-Timeout", known), "on_timeout");
  EXPECT_FALSE(closest_word("colour", known));
}

TEST(Encoding, ReadsUtf8AndMarkedUtf16WithAnyLineEnds) {
  for (const auto bytes : {"aé\n"sv, "aé\r"sv, "\xef\xbb\xbf\x61é\r\n"sv, "\xff\xfe\x61\0\xe9\0\r\0\n\0"sv,
                           "\xfe\xff\0a\0\xe9\0\n"sv}) {
    EXPECT_EQ(must(decode_text(bytes)), "aé\n") << printable(bytes);
  }
  EXPECT_EQ(must(decode_text("\xff\xfe\xac\x20\xac\x20\xac\x20\x3d\xd8\x42\xde")), "€€€🙂");
  EXPECT_EQ(must(decode_text("")), "");
  EXPECT_EQ(must(decode_text({})), "");
  EXPECT_EQ(must(decode_text("\xff\xfe")), "");
}

TEST(Encoding, NamesTheCauseAndTheLineOfAnyOtherEncoding) {
  EXPECT_TRUE(fails_with(decode_text("a\r\ncaf\xe9\r\n"),
                         "is not UTF-8, or is cut short: line 2 has the byte 0xe9; save it as UTF-8"));
  for (const auto bytes :
       {"a\0\xe9\0\n\0"sv, "\0a\0\xe9\0\n"sv, "\xff\xfe\0\0a\0\0\0"sv, "\0\0\xfe\xff\0\0\0a"sv}) {
    EXPECT_TRUE(fails_with(decode_text(bytes), "is UTF-32, or UTF-16 with no byte-order mark: line 1"))
        << printable(bytes);
  }
}

TEST(Encoding, RejectsBinaryAndCutFiles) {
  EXPECT_TRUE(fails_with(decode_text("\177ELF\2\1\1\0"sv), "not a text file"));
  EXPECT_TRUE(fails_with(decode_text("\xff\xfe\n\0b"sv), "cut short on line 2"));
  EXPECT_TRUE(fails_with(decode_text("a\xe6\x97"), "cut short: line 1"));
}

}  // namespace
}  // namespace sc::checks
