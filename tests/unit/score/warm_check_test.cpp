#include "score/run/warm_check.hpp"

#include <gtest/gtest.h>

#include "libbase/text/text.hpp"

namespace sc {
namespace {

bool can_be_warm(std::string_view command) {
  pb::JobSpec spec;
  spec.set_max_restarts(1);
  for (const std::string_view word : split(command, ' ')) spec.add_argv(std::string(word));
  return !why_always_cold(spec);
}

TEST(WarmCheck, TakesAScriptOrAModuleBehindHarmlessOptions) {
  for (const char* command : {"python train.py", "/env/bin/python3.12 -u train.py -c x", "python3 -um train",
                              "python -W ignore -Xdev train.py", "python -mtrain"})
    EXPECT_TRUE(can_be_warm(command)) << command;
}

TEST(WarmCheck, RefusesWhatWouldNotLoadTheHookOrIsNoScript) {
  for (const char* command :
       {"python", "python -", "python -c pass", "python -I train.py", "python -uS train.py",
        "python -E train.py", "python -W ignore", "torchrun train.py", "python-config x"})
    EXPECT_FALSE(can_be_warm(command)) << command;
}

}  // namespace
}  // namespace sc
