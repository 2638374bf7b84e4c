// Makes the PMIx calls of MPI_Init in an MPICH that was built for PMIx alone, as Ubuntu 24.04's is. Like that
// MPICH, it runs as a single rank if it finds no server.
#include <pmix.h>

#include <cstdio>
#include <cstdlib>

namespace {

void check(pmix_status_t status, const char* step) {
  if (status == PMIX_SUCCESS) return;
  (void)fprintf(stderr, "%s: %s\n", step, PMIx_Error_string(status));
  exit(1);
}

}  // namespace

int main() {
  pmix_proc_t self;
  const pmix_status_t started = PMIx_Init(&self, nullptr, 0);
  if (started == PMIX_ERR_UNREACH) return puts("alone") < 0;
  check(started, "init");
  pmix_proc_t other = self;
  other.rank = PMIX_RANK_WILDCARD;
  pmix_value_t* found = nullptr;
  check(PMIx_Get(&other, PMIX_JOB_SIZE, nullptr, 0, &found), "size");
  const uint32_t size = found->data.uint32;
  if (PMIx_Get(&self, PMIX_PARENT_ID, nullptr, 0, &found) != PMIX_ERR_NOT_FOUND) check(PMIX_ERROR, "parent");
  check(PMIx_Get(&self, PMIX_APPNUM, nullptr, 0, &found), "appnum");
  char* nodes = nullptr;
  check(PMIx_Resolve_nodes(self.nspace, &nodes), "nodes");
  pmix_proc_t* peers = nullptr;
  size_t on_node = 0;
  check(PMIx_Resolve_peers(getenv("SCORE_NODE"), self.nspace, &peers, &on_node), "peers");

  pmix_value_t mine{PMIX_UINT32, {.uint32 = self.rank}};
  check(PMIx_Put(PMIX_GLOBAL, "address", &mine), "put");
  check(PMIx_Commit(), "commit");
  pmix_info_t collect{PMIX_COLLECT_DATA, 0, {PMIX_BOOL, {.flag = true}}};
  check(PMIx_Fence(peers, on_node, &collect, 1), "local fence");
  check(PMIx_Fence(&other, 1, &collect, 1), "fence");
  uint32_t sum = 0;
  for (other.rank = 0; other.rank < size; ++other.rank) {
    check(PMIx_Get(&other, "address", nullptr, 0, &found), "get");
    sum += found->data.uint32;
  }
  (void)printf("rank %u of %u: sum %u, %zu on this node of %s\n", self.rank, size, sum, on_node, nodes);
  check(PMIx_Finalize(nullptr, 0), "finalize");
  return 0;
}
