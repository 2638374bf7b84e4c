// Tests how the end of some output becomes lines, and how a traceback is found in them.
#include <gmock/gmock.h>

#include "libbase/text/units.hpp"
#include "score/why/traceback.hpp"

namespace sc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Words texts_of(const LastLines& last) {
  Words texts;
  for (const OutputLine& line : last.lines()) texts.push_back(line.text);
  return texts;
}

Traceback traceback_in(std::string_view errors, std::string_view output = "") {
  LastLines last(1000);
  last.add({0, true, errors});
  last.add({0, false, output});
  return find_traceback(last.lines());
}

std::string repeated(std::string_view line, std::size_t count) {
  return join(Words(count, std::string(line)), "");
}

TEST(LastLines, JoinsThePiecesOfEachRanksLines) {
  LastLines last(3);
  for (const OutputRecord& record :
       {OutputRecord{0, false, "old\na"}, {1, false, "x"}, {0, false, "b\nc"}, {1, false, "y\n"}})
    last.add(record);
  EXPECT_THAT(texts_of(last), ElementsAre("ab\n", "xy\n", "c"));
  EXPECT_TRUE(last.has_dropped_any());
}

TEST(LastLines, KeepsTheLastStateOfABarAndTheEndOfAHugeLine) {
  LastLines last(3);
  for (const char* piece : {"\r1%\r", "2%\r", "\r\ndos\r\n"}) last.add({0, false, piece});
  EXPECT_THAT(texts_of(last), ElementsAre("2%\r\r\n", "dos\r\n"));
  last.add({0, false, std::string(2 * kMiB, 'x') + "end"});
  EXPECT_EQ(last.lines().back().text, std::string(kMiB - 3, 'x') + "end");
}

TEST(Traceback, BeginsAtTheFirstExceptionOfAChainAndLeavesOutOneThatWasHandled) {
  const std::string chain =
      "[rank1]: Traceback (most recent call last):\n[rank1]:   File \"a.py\"\n[rank1]: KeyError: 7\n\n"
      "[rank1]: During handling of the above exception, another exception occurred:\n[rank1]:\n"
      "[rank1]: Traceback (most recent call last):\n" +
      repeated("[rank1]:   File \"b.py\"\n", 100) +
      "[rank1]: ValueError: Caught ValueError in DataLoader worker process 0.\n"
      "[rank1]: Original Traceback (most recent call last):\n[rank1]: OSError: Broken pipe\n";
  const Traceback found =
      traceback_in("Traceback (most recent call last):\nTimeoutError\n" + chain, repeated("step\n", 200));
  EXPECT_EQ(join(found.lines, "\n") + "\n", chain);
  EXPECT_FALSE(found.blames_a_peer());
}

TEST(Traceback, IsNotOneThatTheProgramLongOutlived) {
  const std::string traceback = "Traceback (most recent call last):\nRuntimeError: Connection closed by peer\n";
  EXPECT_TRUE(traceback_in("", traceback).blames_a_peer());
  EXPECT_THAT(traceback_in(traceback + repeated("step\n", 50)).lines, IsEmpty());
}

}  // namespace
}  // namespace sc
