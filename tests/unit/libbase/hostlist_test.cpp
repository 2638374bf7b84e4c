// Tests how host lists are expanded and folded.
#include "libbase/text/hostlist.hpp"

#include "tests/unit/libbase/checks.hpp"
#include "tests/unit/seeded.hpp"

namespace sc::checks {
namespace {

std::string expanded_hosts(std::string_view list) { return join(must(expand_hostlist(list)), " "); }

TEST(Hostlist, ExpandsInTheOrderWritten) {
  EXPECT_EQ(expanded_hosts("head"), "head");
  EXPECT_EQ(expanded_hosts("n[3-4,1],gpu[1-2]-ib"), "n3 n4 n1 gpu1-ib gpu2-ib");
  EXPECT_EQ(expanded_hosts("r[1-2]n[1-2]"), "r1n1 r1n2 r2n1 r2n2");
  EXPECT_EQ(expanded_hosts("n[08-10],m[9-10]"), "n08 n09 n10 m9 m10");
  EXPECT_EQ(expanded_hosts("n[4294967294-4294967295]"), "n4294967294 n4294967295");
}

TEST(Hostlist, ToleratesBlanksAndLineEnds) {
  EXPECT_EQ(expanded_hosts(" a, b\tn[1 - 2, 5]\r\nc,"), "a b n1 n2 n5 c");
}

TEST(Hostlist, NamesWhatIsWrong) {
  EXPECT_TRUE(fails_with(expand_hostlist(" , "), "names no host"));
  EXPECT_TRUE(fails_with(expand_hostlist("n[1-4"), "[ with no ]"));
  EXPECT_TRUE(fails_with(expand_hostlist("n1-4]"), "] with no ["));
  for (const std::string range :
       {"[4-1]", "[]", "[a-c]", "[1-2-3]", "[1-]", "[-1]", "[1..4]", "[4294967296]"}) {
    EXPECT_TRUE(fails_with(expand_hostlist("n" + range), "bad range " + range));
  }
}

TEST(Hostlist, IsBounded) {
  EXPECT_EQ(must(expand_hostlist("n[1-65536]")).size(), kMaxHosts);
  for (const auto* list : {"n[0-4294967295]", "n[1-65536],x", "n[1-65536,0]", "r[1-300]n[1-300]"}) {
    EXPECT_TRUE(fails_with(expand_hostlist(list), "more than 65536 hosts")) << list;
  }
}

TEST(Hostlist, BoundsEachNameBeforeItIsCopiedForEveryHost) {
  const std::string huge(1'000'000, '0');
  for (const std::string& list : {std::string(301, 'n'), std::string(299, 'n') + "[9-10]", "n[1-65536]" + huge,
                                  "n[1," + huge + "2-65536]"}) {
    EXPECT_TRUE(fails_with(expand_hostlist(list), "more than 300 characters"));
  }
  EXPECT_EQ(must(expand_hostlist(std::string(298, 'n') + "[9-10]")).back().size(), 300U);
}

TEST(Hostlist, FoldingReversesExpansion) {
  for (const auto* list : {"head", "n1", "n[1-2,5]", "n[3,1-2]", "n[08-10]", "n[9-10]", "n[1,02]", "n[1,1]",
                           "gpu[1-2]-ib,head,n[1-3]", "r1n[1-2],r2n[1-2]", "n99999999999,n99999999998"}) {
    EXPECT_EQ(fold_hostlist(must(expand_hostlist(list))), list);
  }
  EXPECT_EQ(fold_hostlist({}), "");
}

// Returns runs of names that cross a power of ten or the largest number, skip, repeat and change their padding.
Words made_up_names(Dice& dice) {
  const Words texts{"", "n", "r2n", "-ib", ".0"};
  const std::vector<std::uint64_t> starts{0, 7, 97, 998, 4'294'967'293};
  Words names;
  for (std::size_t runs = 1 + dice.up_to(4); runs > 0; --runs) {
    const std::string prefix = dice.one_of(texts);
    const std::string suffix = dice.one_of(texts);
    std::uint64_t number = dice.one_of(starts);
    std::size_t width = dice.up_to(4);
    for (std::size_t count = 1 + dice.up_to(6); count > 0; --count) {
      names.push_back(fmt::format("{}{:0{}}{}", prefix, number, width, suffix));
      number += dice.up_to(3) > 0 ? 1 : dice.up_to(3);
      if (dice.up_to(7) == 0) width = dice.up_to(4);
    }
    if (dice.up_to(3) == 0) names.emplace_back("head");
  }
  return names;
}

TEST(Hostlist, AnyNamesSurviveFolding) {
  for_each_seed(500, [](Dice& dice) {
    const Words names = made_up_names(dice);
    const std::string folded = fold_hostlist(names);
    EXPECT_EQ(must(expand_hostlist(folded)), names) << folded;
  });
}

}  // namespace
}  // namespace sc::checks
