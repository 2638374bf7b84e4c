// Reads files, cuts them into objects, and writes the manifest that puts them together again.
#pragma once

#include "libcopy/file_tree.hpp"
#include "libcopy/manifest.pb.h"
#include "libcopy/object.hpp"

namespace sc {

// Says what it means if a file changes or vanishes.
enum class Rigour : std::uint8_t {
  kAsListed,  // The file must stay as it was listed, until it has been read.
  kAsFound,   // It may have changed or gone since it was listed, but must not change while it is read.
  kPrefix,    // Whatever it has, up to its listed size, will do.
};

// The Error::code of a file that has changed against its rigour.
inline constexpr int kChangedWhileRead = ESTALE;

class PartBuilder {
 public:
  // `sink` gets the content of each object, and may get the same one twice.
  explicit PartBuilder(ObjectSink sink) : sink_(std::move(sink)) {}

  // Reads one file, link or folder. Returns its entry, or null if it has gone. After an error the builder is of
  // no more use.
  Result<pb::Entry*> read(FileTree& tree, const std::string& path, FileState state, Rigour rigour);
  // Adds an entry whose objects the caller has seen to.
  pb::Entry& add(const pb::Entry& entry) { return *manifest_.add_entries() = entry; }
  void add_deleted(const std::string& path) { manifest_.add_deleted(path); }
  // Writes the last objects and the manifest, and returns the part's root.
  Result<ObjectId> finish();
  // Is complete only after finish().
  pb::Manifest& manifest() { return manifest_; }

 private:
  Result<> read_content(int file, pb::Entry& entry);
  Result<> add_piece(pb::Entry& entry, std::uint64_t offset, std::string_view piece, std::string& hashes);
  Result<> end_pack();

  ObjectSink sink_;
  pb::Manifest manifest_;
  std::string buffer_;
  // Small pieces share an object, or 100,000 files would cost as many writes and messages.
  std::string pack_;
  std::vector<pb::Extent*> packed_;
};

}  // namespace sc
