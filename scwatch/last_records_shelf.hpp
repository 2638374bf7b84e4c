// Holds the last lines of each attempt on each node, so that they outlive a node that dies. Every watcher has
// its own shelf, which the nodes fill directly, so a leader that dies with its node takes nothing with it.
//
// They stay out of the store, which would otherwise be written for each line. Those of a node that has gone are
// saved to a file.
#pragma once

#include <list>
#include <map>
#include <set>

#include "libbase/os/files.hpp"
#include "libcomm/loop/worker.hpp"
#include "libcomm/proto/client.pb.h"

namespace sc {

class LastRecordsShelf {
 public:
  // Reads the file, so it must be made before the loop runs.
  LastRecordsShelf(EventLoop& loop, Path file);

  // Returns false if the bytes are some other message of the node's.
  bool take(const std::string& node, std::string_view bytes);
  void on_connected(const std::string& node);
  void on_disconnected(const std::string& node);
  // Adds what the nodes that a reply's job has lost last wrote. The job's owner is the only one who gets such a
  // reply.
  void add_to(pb::Reply& reply);
  // Adds the short output of the job's last closed attempt, so that its reader need call no node.
  void add_whole_output(pb::Reply& reply);

 private:
  using Entries = std::list<pb::LastRecords>;

  void put(pb::LastRecords records);
  void add_lost_nodes(const pb::Attempt& attempt, bool only_causes, pb::Reply& reply);
  void save_soon(const std::string& node);
  void save();

  Path file_;
  Entries entries_;  // The one that changed last comes first.
  std::map<std::pair<std::uint64_t, std::string>, Entries::iterator> index_;
  std::size_t bytes_ = 0;
  std::map<std::string, int> connections_;  // By node.
  // The nodes that have had no connection, or have been lost by a job, since they last connected.
  std::set<std::string> gone_;
  bool is_saving_ = false;
  Timer save_timer_;
  Worker disk_;
};

}  // namespace sc
