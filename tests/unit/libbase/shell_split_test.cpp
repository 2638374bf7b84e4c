// Tests how a command line is split into words.
#include "libbase/text/shell_split.hpp"

#include "tests/unit/libbase/checks.hpp"

namespace sc::checks {
namespace {

TEST(ShellSplit, SplitsAtWhiteSpace) {
  EXPECT_EQ(must(shell_split(" ssh\t-p  22\r\n")), (Words{"ssh", "-p", "22"}));
  EXPECT_EQ(must(shell_split("")), Words{});
  EXPECT_EQ(must(shell_split(" \t")), Words{});
}

TEST(ShellSplit, ObeysQuotesAndBackslashes) {
  EXPECT_EQ(must(shell_split(R"(-o 'a b' c"d e"f g\ h "it's" "a\"b" "a\b")")),
            (Words{"-o", "a b", "cd ef", "g h", "it's", R"(a"b)", R"(a\b)"}));
}

TEST(ShellSplit, ExpandsNothing) {
  EXPECT_EQ(must(shell_split("$HOME ~ * `id` a;b #c")), (Words{"$HOME", "~", "*", "`id`", "a;b", "#c"}));
}

TEST(ShellSplit, ReadsWhatShellJoinWrites) {
  const Words words{"ls", "a b", "$HOME", "it's", R"(")", "日本"};
  EXPECT_EQ(must(shell_split(shell_join(words))), words);
}

TEST(ShellSplit, RefusesABackslashAtTheEnd) { EXPECT_TRUE(fails_with(shell_split(R"(a\)"), "quoting")); }

TEST(ShellSplit, DiffersFromAShellAsItsHeaderSays) {
  EXPECT_EQ(must(shell_split("a 'b c")), (Words{"a", "b c"}));
  EXPECT_EQ(must(shell_split("a '' b")), (Words{"a", "b"}));
  EXPECT_EQ(must(shell_split(R"('a\'b')")), Words{"a'b"});
}

}  // namespace
}  // namespace sc::checks
