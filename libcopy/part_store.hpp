// The copies of one job on one node's disk. All calls block, and must be made as the job's user.
//
//   KEY/parts/NAME/        a part: a file for each object, named by its id. All of it is durable.
//   KEY/parts/NAME.draft*  a part that is being written.
//   KEY/parts/NAME.fresh/  a part that is whole, and can be read, but may not be on the disk yet.
//   KEY/work/              the job's private copy of the sent folder.
//   KEY/aside/             what earlier attempts left in that.
//   KEY/released           exists once the copies are no longer needed. Their lifetime counts from its date.
//
// Parts share an object through hard links. So removing a part frees just what no other needs, and nothing has
// to count references.
#pragma once

#include <optional>

#include "libbase/os/files.hpp"
#include "libcomm/proto/copies.pb.h"
#include "libcopy/object.hpp"

namespace sc {

// Returns whether the disk has only the room left that copies leave to others.
bool is_nearly_full(const Path& folder);
// Removes a tree even if it has folders that are read-only.
void remove_own_tree(const Path& path);

class PartStore {
 public:
  explicit PartStore(Path job_folder) : folder_(std::move(job_folder)) {}

  // Says when a part's objects start on their way to the disk. Later leaves the disk to others until seal().
  enum class Flush : std::uint8_t { kAtOnce, kLater };

  // These write a part, one at a time. Objects are in their encoded form.
  Result<> begin(const std::string& part, Flush flush = Flush::kAtOnce);
  // Adds an object that this node has already, and returns whether it has.
  bool add_known(const ObjectId& id) const;
  Result<> add(const ObjectId& id, std::string_view encoded) const;
  // Lets readers find the draft, which must be whole, before it is sealed.
  Result<> show_fresh();
  // Makes the part durable. It calls `tick` between its waits for the disk.
  Result<> seal(const std::function<void()>& tick = [] {});
  bool awaits_seal() const { return !draft_part_.empty() && draft_ == fresh_folder_of(draft_part_); }
  // Removes the draft, if there is one and it has not been shown.
  void abandon();
  bool is_writing(const std::string& part) const { return draft_part_ == part; }

  bool has(const std::string& part) const;
  // These two also see the part that this object is writing.
  Result<std::string> get(const std::string& part, const ObjectId& id) const;
  std::vector<ObjectId> objects_of(const std::string& part) const;

  void prune(const pb::Retention& retention) const;
  // Notes that the private copy of the sent folder may come to hold results, even if no part does.
  void expect_results() const;
  // Returns whether it may, or any part holds kept folders.
  bool has_results() const;
  void release() const;
  void withdraw_release() const;
  // Returns when the copies were released.
  std::optional<std::filesystem::file_time_type> released_at() const;
  // Removes the generations, and these folders from the private copy of the sent one.
  void drop_results(const Words& fetched) const;

 private:
  Path parts() const { return folder_ / "parts"; }
  Path folder_of(const std::string& part) const;
  Path fresh_folder_of(const std::string& part) const { return parts() / (part + ".fresh"); }
  std::vector<Path> find_sources(const std::string& part) const;

  Path folder_;
  std::string draft_part_;
  Path draft_;
  Flush flush_ = Flush::kAtOnce;
  std::vector<Path> sources_;  // The parts from which the draft may take objects.
};

}  // namespace sc
