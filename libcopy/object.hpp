// An object is up to 1 MiB of a part: a piece of a large file, several small files, or a piece of the manifest.
// It is named by the hash of its content, so a node that has it already is never sent it again.
#pragma once

#include <functional>
#include <string>

#include "libbase/result.hpp"
#include "libbase/text/units.hpp"

namespace sc {

// The 16 bytes of an XXH3 hash. That guards against accidents only, so users never share objects.
using ObjectId = std::string;
// Takes an object's id and its content, or in some uses its encoded form.
using ObjectSink = std::function<Result<>(const ObjectId&, std::string_view)>;

inline constexpr std::size_t kObjectIdBytes = 16;
inline constexpr std::size_t kMaxObjectBytes = kMiB;

ObjectId id_of(std::string_view content);
// Returns the form in which an object is stored and sent. It is compressed if that is worth the time.
std::string encode_object(std::string_view content);
// Passes the content on to `sink`. Fails with Error::code EBADMSG unless the content has this id.
Result<> decode_object(const ObjectId& id, std::string_view encoded, const ObjectSink& sink);

}  // namespace sc
