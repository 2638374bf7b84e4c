// Brings a generation of a job's kept folders to this host.
#pragma once

#include "score/folders/copy_client.hpp"

namespace sc {

// Returns the folder on this host that a kept folder goes to.
using Destination = std::function<Path(const Path& kept)>;

// Writes the generation into the folders. It deletes nothing there, and moves aside what it replaces. `found`
// is the reply of find_copies() for the job.
Result<> fetch_generation(Session& session, const pb::Reply& found, const pb::Generation& generation,
                          const Destination& destination);
// Says where a job's kept folders are on its nodes.
std::string place_on_nodes(const Session& session, const pb::JobView& job);
// Tells the user of files that no generation has.
std::string unsaved_note(const Session& session, const pb::JobView& job);
// Tells the nodes of a private cluster that the job's copies are no longer needed, since no watcher will be
// there to do so. If `is_fetched`, those of the kept folders go at once.
void release_copies(Session& session, const pb::Reply& found, bool is_fetched);

}  // namespace sc
