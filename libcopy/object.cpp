#include "libcopy/object.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

namespace sc {
namespace {

// The first byte of an encoded object says what follows.
constexpr char kPlain = 'p';
constexpr char kCompressed = 'z';
constexpr std::size_t kSampleBytes = 4 * kKiB;

std::string compress(std::string_view content) {
  std::string encoded(1 + ZSTD_compressBound(content.size()), kCompressed);
  // This cannot fail, since the buffer is as large as the bound.
  encoded.resize(1 + ZSTD_compress(&encoded[1], encoded.size() - 1, content.data(), content.size(), 1));
  return encoded;
}

}  // namespace

ObjectId id_of(std::string_view content) {
  XXH128_canonical_t hash{};
  XXH128_canonicalFromHash(&hash, XXH3_128bits(content.data(), content.size()));
  return {std::begin(hash.digest), std::end(hash.digest)};
}

// Model weights hardly shrink, and compressing them would be slower than sending them. A sample tells.
std::string encode_object(std::string_view content) {
  const std::string_view sample = content.substr(content.size() / 2, kSampleBytes);
  if (compress(sample).size() < sample.size() * 2 / 3) return compress(content);
  std::string encoded;
  encoded.reserve(1 + content.size());
  encoded.append(1, kPlain).append(content);
  return encoded;
}

Result<> decode_object(const ObjectId& id, std::string_view encoded, const ObjectSink& sink) {
  std::string_view content = encoded.substr(encoded.empty() ? 0 : 1);
  std::string expanded;
  if (encoded.starts_with(kCompressed)) {
    expanded.resize(kMaxObjectBytes);
    const std::size_t size = ZSTD_decompress(expanded.data(), expanded.size(), content.data(), content.size());
    expanded.resize(ZSTD_isError(size) != 0 ? 0 : size);
    content = expanded;
  }
  if (id_of(content) != id) return fail(Error{"the copy is damaged", EBADMSG});
  return sink(id, content);
}

}  // namespace sc
