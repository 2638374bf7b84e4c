// Puts the current folder on two nodes, before its job is submitted.
#pragma once

#include "libcopy/listing.hpp"
#include "score/client/session.hpp"

namespace sc {

// Fills in the sent part of the spec, which must have its key and its user.
Result<> send_folder(Session& session, const Listing& listing, pb::JobSpec& spec);

}  // namespace sc
