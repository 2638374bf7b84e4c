#include "libbase/text/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "libbase/text/text.hpp"

namespace sc {

Result<std::string> decode_text(std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  // iconv takes the byte order of UTF-16 from the mark. From UTF-8 to UTF-8, it only checks the bytes.
  iconv_t converter = iconv_open("UTF-8", is_utf16 ? "UTF-16" : "UTF-8");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return fail_errno("cannot be converted to UTF-8");
  std::string text(is_utf16 ? bytes.size() / 2 * 3 : bytes.size(), '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);

  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  text = replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n");
  const std::size_t zero = text.find('\0');
  if (zero == std::string::npos && unread == 0) return text;

  const auto line = std::ranges::count(std::string_view(text).substr(0, zero), '\n') + 1;
  if (zero != std::string::npos) {
    return fail(
        "is not a text file, or is UTF-32, or UTF-16 with no byte-order mark: line {} has a zero byte; "
        "save it as UTF-8",
        line);
  }
  if (is_utf16) return fail("is UTF-16 that is damaged or cut short on line {}; save it again, as UTF-8", line);
  return fail("is not UTF-8, or is cut short: line {} has the byte 0x{:02x}; save it as UTF-8", line,
              static_cast<unsigned char>(*from));
}

}  // namespace sc
