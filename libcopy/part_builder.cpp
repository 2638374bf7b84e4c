#include "libcopy/part_builder.hpp"

#include <fcntl.h>

#include <array>
#include <climits>

namespace sc {
namespace {

constexpr std::size_t kMaxPackedBytes = 128 * kKiB;

// A pack ends after one path in 128, chosen by its hash. A file that is added or changed then alters only its
// own pack, and the others need not be sent again.
bool ends_pack(std::string_view path) { return static_cast<unsigned char>(id_of(path).front()) % 128 == 0; }

std::optional<FileState> state_of_open(const Fd& file) {
  struct stat info{};
  return fstat(file.get(), &info) == 0 ? state_from(info) : std::nullopt;
}

Result<std::string> read_link(FileTree& tree, const std::string& path) {
  return tree.open_parent(path).and_then([&](int parent) -> Result<std::string> {
    std::array<char, PATH_MAX> target{};
    const ssize_t size =
        readlinkat(parent, std::string(name_of_file(path)).c_str(), target.data(), target.size());
    if (size < 0) return fail_errno("cannot read the link {}", tree.shown(path));
    return std::string(target.data(), static_cast<std::size_t>(size));
  });
}

}  // namespace

Result<pb::Entry*> PartBuilder::read(FileTree& tree, const std::string& path, FileState state, Rigour rigour) {
  const auto changed = [&] {
    return fail(Error{tree.shown(path) + " changed while it was read", kChangedWhileRead});
  };
  Result<Fd> file;
  Result<std::string> target;
  if (state.is_file()) file = tree.open(path);
  if (S_ISLNK(state.mode)) target = read_link(tree, path);
  if (!file || !target) {
    const Error& error = file ? target.error() : file.error();
    if (error.code != ENOENT) return fail(error);
    if (rigour == Rigour::kAsListed) return changed();
    return nullptr;
  }
  if (state.is_file() && rigour == Rigour::kAsFound) {
    const auto found = state_of_open(*file);
    if (!found || !found->is_file()) return changed();
    state = *found;
  }

  pb::Entry& entry = *manifest_.add_entries();
  entry.set_path(path);
  entry.set_mode(state.mode);
  entry.set_size(state.size);
  entry.set_modified(state.modified);
  entry.set_content(*target);
  if (!state.is_file()) return &entry;
  if (auto done = read_content(file->get(), entry); !done) {
    if (done.error().code != EIO) return fail(done.error());
    return fail("cannot read {}: {}", tree.shown(path), errno_text(EIO));
  }
  if (rigour != Rigour::kPrefix && state_of_open(*file) != state) return changed();
  if (!ends_pack(path)) return &entry;
  return end_pack().map([&] { return &entry; });
}

Result<> PartBuilder::read_content(int file, pb::Entry& entry) {
  buffer_.resize(kMaxObjectBytes);
  std::string hashes;
  const auto size = static_cast<off_t>(entry.size());
  off_t offset = 0;
  off_t data_end = 0;
  while (offset < size) {
    if (offset >= data_end) {
      offset = lseek(file, offset, SEEK_DATA);
      if (offset < 0 && errno != ENXIO) return fail_errno("cannot find the data in a file");
      if (offset < 0 || offset >= size) break;
      data_end = std::clamp(lseek(file, offset, SEEK_HOLE), offset, size);
    }
    const ssize_t count = pread(file, buffer_.data(),
                                std::min(kMaxObjectBytes, static_cast<std::size_t>(data_end - offset)), offset);
    if (count < 0) return fail_errno("cannot read a file");
    if (count == 0) break;
    const std::string_view piece(buffer_.data(), static_cast<std::size_t>(count));
    if (auto added = add_piece(entry, static_cast<std::uint64_t>(offset), piece, hashes); !added) return added;
    offset += count;
  }
  entry.set_content(id_of(hashes));
  return {};
}

Result<> PartBuilder::add_piece(pb::Entry& entry, std::uint64_t offset, std::string_view piece,
                                std::string& hashes) {
  const ObjectId id = id_of(piece);
  hashes += fmt::format("{}:{}", offset, id);
  pb::Extent& extent = *entry.add_extents();
  extent.set_offset(offset);
  extent.set_length(static_cast<std::uint32_t>(piece.size()));
  if (piece.size() > kMaxPackedBytes) {
    extent.set_object(id);
    return sink_(id, piece);
  }
  if (pack_.size() + piece.size() > kMaxObjectBytes) {
    if (auto ended = end_pack(); !ended) return ended;
  }
  extent.set_object_offset(static_cast<std::uint32_t>(pack_.size()));
  pack_ += piece;
  packed_.push_back(&extent);
  return {};
}

Result<> PartBuilder::end_pack() {
  if (packed_.empty()) return {};
  const ObjectId id = id_of(pack_);
  for (pb::Extent* extent : packed_) extent->set_object(id);
  packed_.clear();
  auto taken = sink_(id, pack_);
  pack_.clear();
  return taken;
}

// The manifest may need several objects, so the root is one more, which lists their ids.
Result<ObjectId> PartBuilder::finish() {
  if (auto ended = end_pack(); !ended) return fail(ended.error());
  const std::string bytes = manifest_.SerializeAsString();
  std::string ids;
  for (std::size_t offset = 0; offset < bytes.size(); offset += kMaxObjectBytes) {
    const std::string_view piece = std::string_view(bytes).substr(offset, kMaxObjectBytes);
    const ObjectId id = id_of(piece);
    if (auto taken = sink_(id, piece); !taken) return fail(taken.error());
    ids += id;
  }
  ObjectId root = id_of(ids);
  return sink_(root, ids).map([&] { return root; });
}

}  // namespace sc
