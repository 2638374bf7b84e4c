#include "score/output/output_formatter.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

OutputPieces format(bool label, const std::vector<OutputRecord>& records) {
  OutputFormatter formatter({.label = label});
  OutputPieces pieces;
  for (const auto& record : records) formatter.add(1, record, pieces, std::to_string(record.rank));
  return pieces;
}

std::string labelled(const std::vector<OutputRecord>& records) { return format(true, records).at(0).text; }

TEST(OutputFormatter, WithoutLabelsBytesAndOrderAreExact) {
  const std::string binary("\0\xff\r", 3);
  EXPECT_EQ(format(false, {{0, false, binary}, {1, false, "b"}, {0, true, "e"}, {0, false, "c"}}),
            (OutputPieces{{false, binary + "b"}, {true, "e"}, {false, "c"}}));
}

TEST(OutputFormatter, LabelsEachLineOnce) {
  EXPECT_EQ(labelled({{3, false, "a\n\nb"}, {3, false, "c\n"}}), "3: a\n3: \n3: bc\n");
}

TEST(OutputFormatter, AProgressBarKeepsItsLabel) {
  EXPECT_EQ(labelled({{0, false, "1%\r2%\r"}, {0, false, "\nx\r\n"}}), "0: 1%\r0: 2%\r\n0: x\r\n");
}

TEST(OutputFormatter, AnInterruptedLineIsEnded) {
  EXPECT_EQ(labelled({{0, false, "a"}, {1, false, "b\n"}, {0, false, "c\n"}}), "0: a\n1: b\n0: c\n");
}

TEST(OutputFormatter, ANewAttemptStartsANewLine) {
  OutputFormatter formatter({.label = true});
  OutputPieces pieces;
  formatter.add(1, {0, false, "a"}, pieces, "0");
  formatter.add(2, {0, false, "b"}, pieces, "0");
  EXPECT_EQ(pieces.at(0).text, "0: a\n0: b");
}

TEST(OutputFormatter, ALineHasTheTimeOfItsFirstPieceIfThatIsKnown) {
  OutputFormatter formatter({.label = true, .timestamps = true});
  OutputPieces pieces;
  formatter.add(1, {0, false, "a", from_unix_ms(1001)}, pieces, "0");
  formatter.add(1, {0, false, "b\nc\n", from_unix_ms(2002)}, pieces, "0");
  formatter.add(1, {0, false, "d\n"}, pieces, "0");
  EXPECT_EQ(pieces.at(0).text, "1970-01-01T00:00:01.001Z 0: ab\n1970-01-01T00:00:02.002Z 0: c\n- 0: d\n");
}

}  // namespace
}  // namespace sc
