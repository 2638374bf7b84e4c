#include "tests/cluster/harness/own_disks.hpp"

#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {

void use_own_disks(Cluster& cluster) {
  edit_file("cluster.toml", "[cluster]\n", "[cluster]\ncopy_dir = \"copies\"\n");
  for (const char* folder : {"project", "copies"}) {
    std::filesystem::create_directory(folder);
    for (const std::string& host : Words{"head"} + cluster.nodes()) cluster.host(host).add_own_folder(folder);
  }
}

Process in_project(const Cluster& cluster, const std::string& host, const Words& argv) {
  const Words enter{"sh", "-c", R"(export TEST="$PWD"; cd project && exec "$@")", "sh"};
  return Process(cluster.host(host).command(enter + argv));
}

int await_generation(const Cluster& cluster, int job, int after) {
  int number = 0;
  cluster.await_status(fmt::format("generation {} of job {}", after + 1, job), [&](const Status& status) {
    number = status.job(job).generation;
    return number > after;
  });
  return number;
}

}  // namespace sc::test
