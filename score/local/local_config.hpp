// Chooses the settings of a private cluster on this host.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libbase/time/time.hpp"
#include "libcomm/proto/job.pb.h"

namespace sc {

inline constexpr std::uint32_t kMaxLocalNodes = 256;

// Returns how long a node may need to end the job: the ranks' grace, the removal of containers, and --cleanup.
Duration time_to_stop(const pb::JobSpec& spec);
// Returns "n1" for index 0.
std::string local_node_name(std::size_t index);
// Returns the config's text. The key file and the state folder lie beside the config.
std::string local_config(std::uint16_t watcher_port, const std::vector<std::uint16_t>& node_ports,
                         std::uint32_t slots);

// Returns the line of a private cluster's config that says where its copies go. They are outside the cluster's
// own folder, so that the results outlive a `score` that is killed, and the next --send moves only what has
// changed.
std::string private_copy_dir_line();

}  // namespace sc
