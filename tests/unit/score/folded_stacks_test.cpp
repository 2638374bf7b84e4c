// Tests which ranks the folded stacks blame, and which they do not.
#include "score/stack/folded_stacks.hpp"

#include <gmock/gmock.h>

#include "score/stack/stack_report.hpp"

namespace sc {
namespace {

using testing::HasSubstr;

// Each frame is "function" for a library's, "function@LINE" for the program's own, or "function#LINE" for a
// script's.
pb::ThreadStack thread_in(std::string_view frames, const char* state = "S") {
  pb::ThreadStack thread;
  thread.set_state(state);
  for (const std::string_view text : split(frames, ' ')) {
    const auto mark = text.find_first_of("@#");
    const bool is_own = mark != std::string_view::npos;
    pb::Frame& frame = is_own && text[mark] == '#' ? *thread.add_python() : *thread.add_native();
    frame.set_function(std::string(text.substr(0, mark)));
    frame.set_file(is_own ? "train" : "lib.so");
    frame.set_is_own(is_own);
    frame.set_is_python(is_own && text[mark] == '#');
    if (is_own) frame.set_line(parse_number<std::uint32_t>(text.substr(mark + 1)).value_or(0));
  }
  return thread;
}

JobStacks one_rank_a_node(const std::vector<pb::ThreadStack>& threads) {
  JobStacks stacks;
  for (std::uint32_t number = 0; const pb::ThreadStack& thread : threads) {
    pb::PlanRow& row = *stacks.attempt.add_plan();
    row.set_node(fmt::format("n{}", number + 1));
    row.set_first_rank(number);
    row.set_ranks(1);
    pb::RankStacks& rank = stacks.ranks.emplace_back();
    rank.set_rank(number++);
    rank.add_processes()->set_pid(1);
    *rank.mutable_processes(0)->add_threads() = thread;
  }
  return stacks;
}

RoleStacks fold(const std::vector<pb::ThreadStack>& threads) {
  return fold_stacks(one_rank_a_node(threads)).roles.at(0);
}

TEST(FoldedStacks, RanksThatPollInsideOneCallAreEqual) {
  const RoleStacks role =
      fold({thread_in("poll progress PMPI_Barrier main@9", "R"), thread_in("PMPI_Barrier main@9", "R"),
            thread_in("sched_yield progress PMPI_Barrier main@9")});
  EXPECT_EQ(role.summary, "all 3 ranks wait in `MPI_Barrier`; no rank differs from the others");
  EXPECT_EQ(role.groups.at(0).main.place.frames.size(), 2U);
  EXPECT_FALSE(role.odd_rank());
}

TEST(FoldedStacks, OfTwoRanksTheOneThatDoesNotWaitIsBlamed) {
  const RoleStacks role = fold({thread_in("MPI_Recv main@9"), thread_in("read load@3 main@8")});
  EXPECT_EQ(role.summary, "rank 1 on n2 is in `load`; rank 0 on n1 waits in `MPI_Recv`");
  EXPECT_EQ(role.odd_rank(), 1U);
}

TEST(FoldedStacks, AnEvenSplitBlamesNobody) {
  const RoleStacks role = fold({thread_in("MPI_Recv main@9"), thread_in("MPI_Recv main@12")});
  EXPECT_EQ(role.summary,
            "rank 0 on n1 waits in `MPI_Recv` at train:9; rank 1 on n2 waits in `MPI_Recv` at train:12; no "
            "rank stands out");
  EXPECT_FALSE(role.odd_rank());
}

TEST(FoldedStacks, RanksThatComputeBlameNobody) {
  const auto solving = [](const char* frames) { return thread_in(frames, "R"); };
  const RoleStacks role =
      fold({solving("solve@4 main@9"), solving("solve@5 main@9"), solving("norm@1 main@10")});
  EXPECT_EQ(role.groups.size(), 2U);
  EXPECT_FALSE(role.odd_rank());
}

TEST(FoldedStacks, ANodeWithoutPySpyIsNotOddForThat) {
  const char* native = "futex _PyEval_EvalFrameDefault main";
  const auto with_script = thread_in(fmt::format("{} step#3", native));
  EXPECT_THAT(fold({with_script, with_script, thread_in(native)}).summary, HasSubstr("no rank differs"));
}

TEST(FoldedStacks, ARankThatCouldNotBeReadIsNeitherBlamedNorCounted) {
  pb::ThreadStack unread;
  unread.set_trouble("a debugger has it");
  const RoleStacks role = fold({thread_in("MPI_Recv main@9"), thread_in("MPI_Recv main@9"), unread});
  EXPECT_EQ(role.summary, "ranks 0-1 on n[1-2] wait in `MPI_Recv`; rank 2 on n3 could not be read");
  EXPECT_FALSE(role.odd_rank());
}

TEST(FoldedStacks, AProgramsNamesCannotSteerTheTerminal) {
  const JobStacks stacks = one_rank_a_node({thread_in("\x1b[2J@1"), thread_in("\x1b]0;x\a")});
  EXPECT_EQ(stacks_text(stacks, fold_stacks(stacks), true).find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace sc
