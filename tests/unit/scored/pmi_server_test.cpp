// The PMI-1 server, fed with the lines that MPICH would send.
#include "scored/keeper/mpi/pmi_server.hpp"

#include <gmock/gmock.h>

#include "libcomm/job/plan.hpp"

namespace sc {
namespace {

using testing::HasSubstr;

PmiServer server_at(std::uint32_t position) {
  pb::Launch launch;
  add_row(launch, {0, 2});
  add_row(launch, {2, 2});
  add_row(launch, {4, 1});
  launch.set_position(position);
  return PmiServer(launch);
}

std::string reply(PmiServer& server, std::string_view line) {
  return server.on_bytes(0, line).replies.at(0).line;
}

TEST(PmiServer, DescribesTheJobAndFailsAnUnknownKeyAtOnce) {
  PmiServer server = server_at(0);
  EXPECT_TRUE(server.on_bytes(0, "cmd=get_uni").replies.empty());
  EXPECT_THAT(reply(server, "verse_size\n"), HasSubstr("size=5"));
  EXPECT_THAT(reply(server, "cmd=get kvsname=k key=PMI_process_mapping\n"),
              HasSubstr("value=(vector,(0,2,2),(2,1,1))\n"));
  EXPECT_THAT(reply(server, "cmd=get kvsname=k key=nothing\n"), HasSubstr("rc=-1"));
}

TEST(PmiServer, ABarrierCarriesValuesToOtherNodes) {
  PmiServer here = server_at(0);
  PmiServer there = server_at(2);
  EXPECT_FALSE(here.on_bytes(0, "cmd=put kvsname=k key=card value=a=b c\ncmd=barrier_in\n").contribution);
  pb::Exchange all;
  all.add_parts(here.on_bytes(1, "cmd=barrier_in\n").contribution.value());
  all.add_parts(there.on_bytes(0, "cmd=barrier_in\n").contribution.value());
  EXPECT_EQ(here.on_gathered(all).replies.size(), 2);
  there.on_gathered(all);
  EXPECT_THAT(reply(there, "cmd=get kvsname=k key=card\n"), HasSubstr("value=a=b c\n"));
}

TEST(PmiServer, WhatWouldHangTheJobIsAFault) {
  PmiServer server = server_at(0);
  EXPECT_EQ(server.on_bytes(0, "cmd=abort exitcode=3\n").fault.value().exit_code, 3);
  EXPECT_THAT(server.on_bytes(0, "mcmd=spawn\n").fault.value().what, HasSubstr("spawn"));
  EXPECT_TRUE(server.on_bytes(0, std::string(10'000, 'x')).fault);
  EXPECT_FALSE(server.on_rank_exit(1).fault);
  EXPECT_EQ(server.on_bytes(0, "cmd=init pmi_version=1\ncmd=barrier_in\n").fault.value().local_rank, 1);
  EXPECT_THAT(server.on_rank_exit(0).fault.value().what, HasSubstr("MPI_Finalize"));
}

}  // namespace
}  // namespace sc
