#include "libbase/os/random.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

namespace sc {

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0)
    throw std::system_error(errno, std::generic_category(), "getentropy");
  return bytes;
}

std::uint64_t random_id() {
  std::uint64_t id = 0;
  std::memcpy(&id, random_bytes(sizeof id).data(), sizeof id);
  return id == 0 ? 1 : id;
}

}  // namespace sc
