// Tests that the store of every release opens, and that a damaged store is reported and left as it is.
#include <map>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFolder = "state/scwatch";
constexpr const char* kStore = "state/scwatch/store.db";
// This is the offset of the last byte of user_version in SQLite's header.
constexpr std::size_t kSchemaByte = 63;

class Store : public ClusterTest {};

std::vector<Path> released_stores() {
  std::vector<Path> stores;
  for (const auto& file : fs::directory_iterator(SCOREWATCH_STORES_DIR)) {
    if (file.path().extension() == ".db") stores.push_back(file);
  }
  return stores;
}

void install(const Path& store) {
  remove_tree(kFolder);
  fs::create_directories(kFolder);
  write_file(kStore, contents(store));
}

// Returns a hash of each of the store's files. A missing file hashes like an empty one, because SQLite creates
// an empty write-ahead log for any reader.
std::map<std::string, std::size_t> store_hashes() {
  std::map<std::string, std::size_t> hashes;
  for (const std::string suffix : {"", "-wal", "-version"})
    hashes[suffix] = std::hash<std::string>()(contents(kStore + suffix));
  return hashes;
}

void expect_refused_and_kept(const Cluster& cluster, const std::string& complaint) {
  const auto before = store_hashes();
  EXPECT_THAT(cluster.spawn("head", "scwatch").wait(),
              exits(1, AllOf(HasSubstr(kStore), HasSubstr(complaint))));
  EXPECT_EQ(store_hashes(), before) << complaint;
}

// Expects the history that tests/stores/record puts in each release's store.
void expect_recorded_history(Cluster& cluster) {
  EXPECT_EQ(cluster.await_node("n2", "up").drained, "bad fan");
  EXPECT_EQ(cluster.job(1).name, "first");
  EXPECT_EQ(cluster.job(1).state, "done");
  EXPECT_EQ(cluster.job(2).exit_code, 3);
  EXPECT_EQ(cluster.job(3).state, "cancelled");
  EXPECT_THAT(cluster.score("why 2"), prints(HasSubstr("rank 0 on n1")));
  EXPECT_EQ(cluster.events().at(0).seq, 1);
  EXPECT_THAT(cluster.events("node.drained"), SizeIs(1));
  // Job 4 was running when the store was recorded, and n1 has a different boot id here.
  EXPECT_EQ(cluster.await_job(4, "done").restarts, 1);
  cluster.await_job(5, "done");
  EXPECT_THAT(cluster.score("logs 5"), prints("kept in the store\n"));
  EXPECT_EQ(cluster.submit("", "true"), 6);
}

TEST_F(Store, OfEveryReleaseOpensWithAllThatItHeld) {
  Cluster cluster({.nodes = 2});
  std::string schemas;
  const char todays_schema = contents(kStore).at(kSchemaByte);
  for (const Path& store : released_stores()) {
    SCOPED_TRACE(store);
    for (const char* daemon : {"scwatch", "n1", "n2"}) cluster.daemon(daemon).kill();
    remove_tree("state");
    install(store);
    cluster.start_all();
    expect_recorded_history(cluster);
    schemas += contents(store).at(kSchemaByte);
  }
  EXPECT_THAT(schemas, Contains(todays_schema)) << "see tests/stores/README.md";
}

TEST_F(Store, ThatIsDamagedIsReportedAndKept) {
  const Cluster cluster({.nodes = 2, .start = false});
  const Path sample = released_stores().at(0);
  const std::string whole = contents(sample);
  std::string later = whole;
  later[kSchemaByte] = 100;
  std::string bad_row = whole;
  // This damages the byte before the text, which gives its length.
  for (auto at = whole.find("bad fan"); at != std::string::npos; at = whole.find("bad fan", at + 1))
    bad_row[at - 1] = '\xff';
  for (const auto& [content, complaint] : {std::pair{std::string(), "empty"},
                                           {whole.substr(0, whole.size() - 1), "cut short"},
                                           {whole.substr(0, whole.size() / 2), "left as it is"},
                                           {whole.substr(0, whole.size() - 512), "left as it is"},
                                           {noise(whole.size()), "not a database"},
                                           {bad_row, "of nodes is damaged"},
                                           {later, "upgrade scwatch"}}) {
    install(sample);
    write_file(kStore, content);
    expect_refused_and_kept(cluster, complaint);
  }
}

Words state_files_with(std::string_view text) {
  return lines(run({"grep", "-rlaF", "--devices=skip", std::string(text), "state"}).out);
}

TEST_F(Store, KeepsNothingOfAnEndedJobsEnvironment) {
  Cluster cluster({.nodes = 1});
  ASSERT_THAT(cluster.spawn("head", "env TOKEN=hf_n0tForTheD1sk score run --detach -- gate end").wait(),
              exits(0));
  cluster.await_job(1, "running");
  EXPECT_THAT(state_files_with("hf_n0tForTheD1sk"), Not(IsEmpty()));
  ASSERT_THAT(cluster.score("cancel 1"), exits(0));
  cluster.await_job(1, "cancelled");
  await("the token to leave the state folder", [] { return state_files_with("hf_n0tForTheD1sk").empty(); });
}

TEST_F(Store, ThatIsDeletedUnderTheWatcherIsWrittenAgain) {
  Cluster cluster({.nodes = 1});
  ASSERT_THAT(cluster.score("drain n1 --reason test"), exits(0));
  const int before = cluster.submit("", "true");
  fs::rename(kFolder, "deleted");
  remove_tree("deleted");
  const int after = cluster.submit("", "true");
  EXPECT_THAT(cluster.spawn("head", "scwatch").wait(), exits(1, HasSubstr("already running")));

  cluster.daemon("scwatch").kill();
  cluster.start_daemon("scwatch");
  EXPECT_EQ(cluster.await_node("n1", "up").drained, "test");
  ASSERT_THAT(cluster.score("undrain n1"), exits(0));
  cluster.await_job(before, "done");
  cluster.await_job(after, "done");
}

TEST_F(Store, ThatLostItsLatestCommitsIsReportedAndKept) {
  Cluster cluster({.nodes = 1});
  ASSERT_THAT(cluster.score("drain n1 --reason test"), exits(0));
  ASSERT_THAT(cluster.score("undrain n1"), exits(0));
  cluster.daemon("scwatch").kill();
  const Path log = std::string(kStore) + "-wal";

  fs::rename(kStore, "moved");
  expect_refused_and_kept(cluster, "missing");
  touch(kStore);
  expect_refused_and_kept(cluster, "empty");
  fs::rename("moved", kStore);
  fs::resize_file(log, fs::file_size(log) / 2);
  expect_refused_and_kept(cluster, "has lost its last");
  fs::remove(log);
  expect_refused_and_kept(cluster, "store.db-version");

  fs::remove(std::string(kStore) + "-version");
  cluster.start_daemon("scwatch");
  cluster.await_all_up();
}

}  // namespace
}  // namespace sc::test
