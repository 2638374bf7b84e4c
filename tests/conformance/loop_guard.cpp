// Aborts if a call that waits for the adapter is made on the event loop, which is the main thread here. Each
// function wraps rdma-core's own, so every test over RDMA checks both ends of its connections.
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

#include <cstdlib>

#include <fmt/core.h>

namespace {

template <typename Function>
Function* off_the_loop(const char* name) {
  if (gettid() == getpid()) {
    fmt::print(stderr, "{} was called on the event loop\n", name);
    std::abort();
  }
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

int rdma_resolve_addr(rdma_cm_id* id, sockaddr* src_addr, sockaddr* dst_addr, int timeout_ms) {
  return off_the_loop<decltype(rdma_resolve_addr)>("rdma_resolve_addr")(id, src_addr, dst_addr, timeout_ms);
}

int rdma_create_qp(rdma_cm_id* id, ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  return off_the_loop<decltype(rdma_create_qp)>("rdma_create_qp")(id, pd, qp_init_attr);
}

int rdma_connect(rdma_cm_id* id, rdma_conn_param* conn_param) {
  return off_the_loop<decltype(rdma_connect)>("rdma_connect")(id, conn_param);
}

int rdma_accept(rdma_cm_id* id, rdma_conn_param* conn_param) {
  return off_the_loop<decltype(rdma_accept)>("rdma_accept")(id, conn_param);
}
