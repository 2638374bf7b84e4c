// Tests the thread that destroys closed RDMA connections.
#include "libcomm/rdma/background.hpp"

#include <future>
#include <thread>

#include <gtest/gtest.h>

namespace sc::rdma {
namespace {

using namespace std::chrono_literals;

std::shared_ptr<void> on_destruction(Callback action) {
  return {nullptr, [action = std::move(action)](void*) { action(); }};
}

TEST(Disposal, ASlowDestructionHoldsUpTheCallerOnlyPastTheBound) {
  EventLoop loop;
  std::promise<void> kernel;
  dispose(loop, on_destruction([done = kernel.get_future().share()] { done.wait_for(30s); }));
  for (int waiting = 1; waiting < kMaxAwaitingDisposal - 1; ++waiting) dispose(loop, nullptr);

  const auto thread_that_destroys = [&] {
    const auto thread = std::make_shared<std::promise<std::thread::id>>();
    dispose(loop, on_destruction([thread] { thread->set_value(std::this_thread::get_id()); }));
    return thread->get_future();
  };
  auto last_within = thread_that_destroys();
  EXPECT_EQ(thread_that_destroys().get(), std::this_thread::get_id());
  EXPECT_EQ(last_within.wait_for(0s), std::future_status::timeout);
  kernel.set_value();
  EXPECT_NE(last_within.get(), std::this_thread::get_id());
}

}  // namespace
}  // namespace sc::rdma
