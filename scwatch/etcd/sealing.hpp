// Encrypts what leaves the watcher for etcd or for an export. etcd keeps old values in its log for a long time,
// and jobs' environments hold secrets.
#pragma once

#include <optional>

#include "libcomm/auth/cluster_key.hpp"

namespace sc {

// Encrypts with AES-256-GCM. `label` says what the bytes are for, so that they cannot be passed off as others.
std::string seal(const ClusterKey& key, std::string_view label, std::string_view plain);
// Returns nothing if the bytes were changed, or were sealed under another key or label.
std::optional<std::string> unseal(const ClusterKey& key, std::string_view label, std::string_view sealed);

std::string to_base64(std::string_view bytes);
// Skips line ends. Returns nothing if the text is not base64.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace sc
