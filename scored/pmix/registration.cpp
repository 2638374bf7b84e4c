#include "scored/pmix/registration.hpp"

#include <pmix.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libbase/text/text.hpp"

namespace sc {
namespace {

// Owns a list of PMIx keys and values, in the form that the library's calls take.
class InfoList {
 public:
  InfoList() = default;
  InfoList(const InfoList&) = delete;
  InfoList& operator=(const InfoList&) = delete;
  ~InfoList() {
    for (pmix_info_t& entry : entries_) PMIX_INFO_DESTRUCT(&entry);
  }

  // Each of these copies the value.
  void add(const char* key, const void* value, pmix_data_type_t type) {
    PMIx_Info_load(&entries_.emplace_back(), key, value, type);
  }
  void add_text(const char* key, const std::string& value) { add(key, value.c_str(), PMIX_STRING); }
  void add_flag(const char* key, bool value) { add(key, &value, PMIX_BOOL); }
  void add_u16(const char* key, std::uint16_t value) { add(key, &value, PMIX_UINT16); }
  void add_u32(const char* key, std::uint32_t value) { add(key, &value, PMIX_UINT32); }
  void add_rank(const char* key, pmix_rank_t value) { add(key, &value, PMIX_PROC_RANK); }
  void add_list(const char* key, InfoList& list) {
    const pmix_data_array_t array{PMIX_INFO, list.size(), list.data()};
    add(key, &array, PMIX_DATA_ARRAY);
  }

  pmix_info_t* data() { return entries_.data(); }
  std::size_t size() const { return entries_.size(); }

 private:
  std::vector<pmix_info_t> entries_;
};

Result<> check(pmix_status_t status, std::string_view step) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return {};
  return fail("cannot {}: {}", step, PMIx_Error_string(status));
}

std::string rank_list(std::uint32_t first, std::uint32_t count) {
  Words ranks;
  for (std::uint32_t rank = first; rank < first + count; ++rank) ranks.push_back(std::to_string(rank));
  return join(ranks, ",");
}

std::uint32_t local_size(const pb::PmixJob& job) {
  return job.ranks_per_node(static_cast<int>(job.position()));
}

Result<> start_server(const pb::PmixJob& job, pmix_server_module_t& callbacks) {
  // The folder may exist because the job ran an mpirun of its own, but it could also belong to another user.
  if (mkdir(job.folder().c_str(), 0700) != 0 && errno != EEXIST)
    return fail_errno("cannot make {}", job.folder());
  if (struct stat about{};
      lstat(job.folder().c_str(), &about) != 0 || !S_ISDIR(about.st_mode) || about.st_uid != geteuid())
    return fail("{} is not a folder of the job's user", job.folder());
  InfoList settings;
  settings.add_text(PMIX_SERVER_TMPDIR, job.folder());
  settings.add_text(PMIX_SYSTEM_TMPDIR, job.folder());
  settings.add_text(PMIX_SERVER_NSPACE, job.name() + ".servers");
  settings.add_rank(PMIX_SERVER_RANK, job.position());
  settings.add_text(PMIX_HOSTNAME, job.nodes(static_cast<int>(job.position())));
  return check(PMIx_server_init(&callbacks, settings.data(), settings.size()), "start PMIx");
}

// Adds the list of nodes, and the ranks that each node has.
Result<> add_maps(const pb::PmixJob& job, InfoList& facts) {
  Words ranks;
  for (int node = 0; node < job.nodes_size(); ++node)
    ranks.push_back(rank_list(job.first_ranks(node), job.ranks_per_node(node)));
  const auto add = [&](const char* key, auto* encode, const std::string& text) {
    char* encoded = nullptr;
    return check(encode(text.c_str(), &encoded), "encode the job's layout").map([&] {
      facts.add(key, encoded, PMIX_REGEX);
      free(encoded);
    });
  };
  return add(PMIX_NODE_MAP, PMIx_generate_regex, join({job.nodes().begin(), job.nodes().end()}, ","))
      .and_then([&] { return add(PMIX_PROC_MAP, PMIx_generate_ppn, join(ranks, ";")); });
}

void add_ranks(const pb::PmixJob& job, InfoList& facts) {
  for (int node = 0; node < job.nodes_size(); ++node) {
    for (std::uint32_t local = 0; local < job.ranks_per_node(node); ++local) {
      const pmix_rank_t rank = job.first_ranks(node) + local;
      InfoList about;
      for (const char* key : {PMIX_RANK, PMIX_GLOBAL_RANK, PMIX_APP_RANK}) about.add_rank(key, rank);
      for (const char* key : {PMIX_LOCAL_RANK, PMIX_NODE_RANK})
        about.add_u16(key, static_cast<std::uint16_t>(local));
      about.add_u32(PMIX_APPNUM, 0);
      about.add_u32(PMIX_NODEID, static_cast<std::uint32_t>(node));
      about.add_text(PMIX_HOSTNAME, job.nodes(node));
      facts.add_list(PMIX_PROC_DATA, about);
    }
  }
}

Result<> register_job(const pb::PmixJob& job) {
  const int last = job.nodes_size() - 1;
  const std::uint32_t size = job.first_ranks(last) + job.ranks_per_node(last);
  InfoList facts;
  facts.add_text(PMIX_JOBID, job.name());
  for (const char* key : {PMIX_JOB_SIZE, PMIX_UNIV_SIZE, PMIX_MAX_PROCS}) facts.add_u32(key, size);
  facts.add_u32(PMIX_JOB_NUM_APPS, 1);
  facts.add_u32(PMIX_NUM_NODES, static_cast<std::uint32_t>(job.nodes_size()));
  for (const char* key : {PMIX_LOCAL_SIZE, PMIX_NODE_SIZE}) facts.add_u32(key, local_size(job));
  facts.add_text(PMIX_LOCAL_PEERS, rank_list(first_local_rank(job), local_size(job)));
  facts.add_rank(PMIX_LOCALLDR, first_local_rank(job));
  facts.add_text(PMIX_TMPDIR, job.folder());
  facts.add_text(PMIX_NSDIR, job.folder() + "/job");
  facts.add_flag(PMIX_TDIR_RMCLEAN, true);
  if (auto mapped = add_maps(job, facts); !mapped) return mapped;
  add_ranks(job, facts);
  // Without a callback, the call waits until the job is registered.
  return check(PMIx_server_register_nspace(job.name().c_str(), static_cast<int>(local_size(job)), facts.data(),
                                           facts.size(), nullptr, nullptr),
               "register the job");
}

Result<> register_rank(const pb::PmixJob& job, pmix_rank_t rank, pb::FromPmix::Variables& variables) {
  pmix_proc_t process{};
  job.name().copy(process.nspace, PMIX_MAX_NSLEN);
  process.rank = rank;
  char** entries = nullptr;
  return check(PMIx_server_register_client(&process, getuid(), getgid(), nullptr, nullptr, nullptr),
               "register a rank")
      .and_then([&] { return check(PMIx_server_setup_fork(&process, &entries), "get a rank's variables"); })
      .map([&] {
        for (char** entry = entries; *entry != nullptr; ++entry) {
          variables.add_entries(*entry);
          free(*entry);
        }
        free(static_cast<void*>(entries));
      });
}

}  // namespace

std::uint32_t first_local_rank(const pb::PmixJob& job) {
  return job.first_ranks(static_cast<int>(job.position()));
}

Result<pb::FromPmix::Ready> start_pmix(const pb::PmixJob& job, pmix_server_module_t& callbacks) {
  pb::FromPmix::Ready ready;
  Result<> done = start_server(job, callbacks).and_then([&] { return register_job(job); });
  for (std::uint32_t local = 0; done && local < local_size(job); ++local) {
    done = register_rank(job, first_local_rank(job) + local, *ready.add_ranks());
  }
  return done.map([&] { return ready; });
}

}  // namespace sc
