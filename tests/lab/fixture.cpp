#include "tests/lab/fixture.hpp"

#include "tests/cluster/harness/sanitizers.hpp"

namespace sc::test {
namespace {

// Returns the workspace, which is made on first use. That happens inside the sandbox, which removes it at the
// end.
const Workspace& workspace() {
  static const Workspace instance;
  return instance;
}

}  // namespace

void RingTest::SetUp() {
  ring.restore();
  for (const auto& name : list_folder("logs")) {
    if (!name.ends_with(".console")) std::filesystem::remove(Path("logs") / name);
  }
  for (const auto& name : list_folder(".")) {
    if (std::filesystem::is_regular_file(name)) std::filesystem::remove(name);
  }
}

void RingTest::TearDown() {
  if (HasFailure()) fmt::print("{}", workspace().logs());
}

int run_on_ring() {
  const Workspace& shared = workspace();
  try {
    Ring(std::filesystem::current_path()).boot();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}\n{}", error.what(), shared.logs()));
  }
  return with_sanitizer_reports("reports", RUN_ALL_TESTS());
}

}  // namespace sc::test
