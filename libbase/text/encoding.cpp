#include "libbase/text/encoding.hpp"

#include <iconv.h>

#include <cstdint>
#include <optional>

#include "libbase/text/text.hpp"

namespace sc {
namespace {

using namespace std::string_view_literals;

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return {};
  std::string input(bytes);
  std::string output(input.size() * 3, '\0');
  char* from = input.data();
  char* to = output.data();
  std::size_t from_left = input.size();
  std::size_t to_left = output.size();
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  if (from_left != 0) return {};
  output.resize(output.size() - to_left);
  return output;
}

const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.size() < 2) return nullptr;
  // Without a mark, the zero half of a first ASCII letter gives UTF-16 away.
  if (bytes.starts_with("\xff\xfe") || bytes[1] == '\0') return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff") || bytes[0] == '\0') return "UTF-16BE";
  return nullptr;
}

}  // namespace

Result<std::string> decode_text(std::string_view bytes) {
  const char* wide = wide_encoding(bytes);
  auto text = to_utf8(bytes, wide != nullptr ? wide : "UTF-8");
  if (!text && wide == nullptr) text = to_utf8(bytes, "WINDOWS-1252");
  if (!text || text->find('\0') != std::string::npos) {
    return fail("is not a text file, or is cut short; save it as UTF-8");
  }
  if (text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  return replace_all(replace_all(std::move(*text), "\r\n", "\n"), "\r", "\n");
}

}  // namespace sc
