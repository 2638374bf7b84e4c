// Tests which GPUs a container gets.
#include "scored/container/gpus.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/scratch_folder.hpp"

namespace sc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Makes a GPU for each character of `usable`, in which a 1 means that the device cgroup allows it.
std::vector<NvidiaGpu> gpus(std::string_view usable) {
  std::vector<NvidiaGpu> all;
  for (const char mark : usable)
    all.push_back({fmt::format("GPU-{}", all.size()), fmt::format("/dev/nvidia{}", all.size()), mark == '1'});
  return all;
}

TEST(Gpus, AreListedByPciAddress) {
  const test::ScratchFolder driver;
  for (const auto& [address, information] :
       {std::pair("0000:b1:00.0", "GPU UUID: \t GPU-?\?-?\nDevice Minor: \t 0\n"),
        {"0000:0a:00.0", "Model: \t X\nGPU UUID: \t GPU-ab\nDevice Minor: \t 3\n"}}) {
    std::filesystem::create_directories(driver.path() / "gpus" / address);
    ASSERT_TRUE(replace_file(driver.path() / "gpus" / address / "information", information));
  }
  std::vector<NvidiaGpu> listed = list_nvidia_gpus(driver.path());
  for (NvidiaGpu& gpu : listed) gpu.is_usable = true;
  EXPECT_THAT(grant_gpus(listed, "0,1").names, ElementsAre("GPU-ab", "1"));
  EXPECT_THAT(grant_gpus(listed, "0,1").devices, ElementsAre("/dev/nvidia3", "/dev/nvidia0"));
}

TEST(Gpus, AContainerGetsNoneThatTheCgroupDenies) {
  EXPECT_THAT(grant_gpus(gpus("11"), {}).names, ElementsAre("all"));
  EXPECT_THAT(grant_gpus(gpus("0101"), {}).names, ElementsAre("GPU-1", "GPU-3"));
  EXPECT_THAT(grant_gpus(gpus("0101"), "1").devices, ElementsAre("/dev/nvidia3"));
  EXPECT_THAT(grant_gpus(gpus("00"), {}).names, IsEmpty());
}

TEST(Gpus, AContainerGetsOnlyThoseThatSlurmNamed) {
  EXPECT_THAT(grant_gpus(gpus("1111"), "3,1").names, ElementsAre("GPU-1", "GPU-3"));
  EXPECT_EQ(renumber_gpus("3,1"), "1,0");
  EXPECT_THAT(grant_gpus(gpus("1111"), "GPU-2").names, ElementsAre("GPU-2"));
  EXPECT_THAT(grant_gpus(gpus("01"), "MIG-x").names, ElementsAre("MIG-x"));
  for (const char* none : {"", "NoDevFiles"}) EXPECT_THAT(grant_gpus(gpus("11"), none).names, IsEmpty());
}

}  // namespace
}  // namespace sc
