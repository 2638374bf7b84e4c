// Tests when a default variable gives way to the user's own settings.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libcomm/job/job_variables.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc {
namespace {

constexpr const char* kInclude = "OMPI_MCA_btl_tcp_if_include";

class DefaultVariables : public testing::Test {
 protected:
  void write(const Path& name, std::string_view text) const {
    std::filesystem::create_directories((folder_.path() / name).parent_path());
    ASSERT_TRUE(replace_file(folder_.path() / name, text));
  }

  // Returns the value of kInclude that a rank gets when the default is eth0.
  std::string outcome(const Words& environment = {}) const {
    pb::Launch launch;
    launch.add_network_settings(std::string(kInclude) + "=eth0");
    launch.mutable_spec()->add_environment("HOME=" + folder_.path().native());
    for (const std::string& entry : environment) launch.mutable_spec()->add_environment(entry);
    Variables variables = job_variables(launch, "");
    withdraw_defaults(variables, read_open_mpi_settings(variables, folder_.path()));
    return value_of(variables, kInclude);
  }

 private:
  test::ScratchFolder folder_;
};

TEST_F(DefaultVariables, EitherListInTheEnvironmentDecides) {
  EXPECT_EQ(outcome(), "eth0");
  EXPECT_EQ(outcome({"OMPI_MCA_btl_tcp_if_include=ib0"}), "ib0");
  EXPECT_EQ(outcome({"OMPI_MCA_btl_tcp_if_exclude=lo"}), "");
  EXPECT_EQ(outcome({"OMPI_MCA_oob_tcp_if_exclude=lo"}), "eth0");
}

TEST_F(DefaultVariables, TheUsersFileDecidesButNotOverTheirEnvironment) {
  write(".openmpi/mca-params.conf", "# btl_tcp_if_include = ib0\n");
  EXPECT_EQ(outcome(), "eth0");
  write(".openmpi/mca-params.conf", "  btl_tcp_if_exclude = lo,docker0\r\n");
  EXPECT_EQ(outcome(), "");
  EXPECT_EQ(outcome({"OMPI_MCA_btl_tcp_if_include=ib0"}), "ib0");
}

TEST_F(DefaultVariables, TheSystemsFileDecidesUnlessItIsThePackages) {
  write("etc/openmpi-mca-params.conf", "btl = ^uct,openib,ofi\nbtl_tcp_if_include = lo\n");
  EXPECT_EQ(outcome(), "eth0");
  write("etc/openmpi-mca-params.conf", "btl_tcp_if_include = ib0\n");
  EXPECT_EQ(outcome(), "");
}

}  // namespace
}  // namespace sc
