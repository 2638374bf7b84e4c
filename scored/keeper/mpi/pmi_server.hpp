// Serves the PMI-1 protocol, by which MPICH's ranks find each other, to the ranks of one node. It does no I/O:
// it takes the ranks' bytes and returns their replies.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libcomm/proto/job.pb.h"

namespace sc {

// What the keeper must do after an event in PMI or PMIx.
struct PmiWork {
  struct Reply {
    std::uint32_t local_rank;
    std::string line;
  };
  // Something that a rank did which must end the attempt, as the other ranks would wait for ever.
  struct Fault {
    std::uint32_t local_rank;
    int exit_code;
    std::string what;  // It continues "rank 3 on n1 ".

    static Fault aborted(std::uint32_t local_rank, int code);
    static Fault not_finalized(std::uint32_t local_rank);
    static Fault absent(std::uint32_t local_rank);
  };
  std::vector<Reply> replies;
  // It is set once every rank on this node is in a barrier. The caller gathers it from all nodes, and then
  // calls on_gathered().
  std::optional<std::string> contribution;
  std::optional<Fault> fault;
  std::vector<std::string> published;  // The values that ranks on this node have just put.
};

class PmiServer {
 public:
  explicit PmiServer(const pb::Launch& launch);

  PmiWork on_bytes(std::uint32_t local_rank, std::string_view bytes);
  PmiWork on_gathered(const pb::Exchange& everyone);
  PmiWork on_rank_exit(std::uint32_t local_rank);

  // Returns the name of the job's key-value space, or nothing unless a rank has started MPI.
  std::string served_space() const { return was_called_ ? space_ : ""; }

 private:
  using Fields = std::map<std::string_view, std::string_view>;
  struct Rank {
    std::string unread;
    bool in_mpi = false;
    bool in_barrier = false;
    bool exited = false;
  };

  void serve(std::uint32_t local_rank, Fields request, PmiWork& work);
  std::string put(std::string_view key, std::string_view value);
  void check_barrier(PmiWork& work);

  std::string space_;
  std::uint32_t world_size_;
  std::vector<Rank> ranks_;
  std::map<std::string, std::string, std::less<>> values_;
  pb::KeyValues unshared_;  // The pairs that the next barrier will carry to the other nodes.
  std::size_t put_bytes_ = 0;
  bool gathering_ = false;
  bool was_called_ = false;
};

}  // namespace sc
