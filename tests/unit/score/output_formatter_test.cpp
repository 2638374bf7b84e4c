#include "score/output/output_formatter.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

OutputPieces format(bool label, const std::vector<OutputRecord>& records) {
  OutputFormatter formatter(label);
  OutputPieces pieces;
  for (const auto& record : records) formatter.add(1, record, pieces);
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
  OutputFormatter formatter(true);
  OutputPieces pieces;
  formatter.add(1, {0, false, "a"}, pieces);
  formatter.add(2, {0, false, "b"}, pieces);
  EXPECT_EQ(pieces.at(0).text, "0: a\n0: b");
}

}  // namespace
}  // namespace sc
