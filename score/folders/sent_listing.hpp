// Finds what --send takes from the current folder, and refuses a folder that is surprisingly large.
#pragma once

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"
#include "libbase/text/units.hpp"
#include "libcopy/listing.hpp"

namespace sc {

inline constexpr std::uint64_t kDefaultSendLimit = 512 * kMiB;
inline constexpr std::size_t kMaxSentEntries = 200'000;

// `left_out` has folders inside the current one that it skips too.
Result<Listing> list_sent_folder(std::uint64_t max_bytes, const Words& left_out = {});

}  // namespace sc
