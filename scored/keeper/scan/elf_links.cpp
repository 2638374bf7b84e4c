#include "scored/keeper/scan/elf_links.hpp"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace sc {
namespace {

constexpr std::size_t kMaxEntries = 256;
constexpr std::size_t kMaxTextBytes = 4096;

// As many as are there, up to `count`.
template <typename Item>
std::vector<Item> read_items(int fd, std::uint64_t offset, std::size_t count) {
  std::vector<Item> items(count);
  const ssize_t bytes = pread(fd, items.data(), count * sizeof(Item), static_cast<off_t>(offset));
  items.resize(bytes < 0 ? 0 : static_cast<std::size_t>(bytes) / sizeof(Item));
  return items;
}

std::string read_text(int fd, std::uint64_t offset) {
  const auto bytes = read_items<char>(fd, offset, kMaxTextBytes);
  return {bytes.begin(), std::ranges::find(bytes, '\0')};
}

}  // namespace

std::optional<ElfLinks> read_elf_links(int fd) {
  const auto headers = read_items<Elf64_Ehdr>(fd, 0, 1);
  if (headers.empty()) return {};
  const Elf64_Ehdr& header = headers.front();
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) return {};

  ElfLinks links;
  const auto segments =
      read_items<Elf64_Phdr>(fd, header.e_phoff, std::min<std::size_t>(header.e_phnum, kMaxEntries));
  const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic == segments.end()) return links;
  auto entries = read_items<Elf64_Dyn>(fd, dynamic->p_offset, kMaxEntries);
  entries.erase(std::ranges::find(entries, DT_NULL, &Elf64_Dyn::d_tag), entries.end());
  const auto table = std::ranges::find(entries, DT_STRTAB, &Elf64_Dyn::d_tag);
  if (table == entries.end()) return links;

  // The table of names is given by its address in memory.
  const std::uint64_t address = table->d_un.d_ptr;
  const auto holder = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz;
  });
  if (holder == segments.end()) return links;
  const std::uint64_t names = holder->p_offset + (address - holder->p_vaddr);
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag == DT_NEEDED) links.needed.push_back(read_text(fd, names + entry.d_un.d_val));
    if (entry.d_tag != DT_RPATH && entry.d_tag != DT_RUNPATH) continue;
    const std::string folders = read_text(fd, names + entry.d_un.d_val);
    for (const auto folder : split(folders, ':')) links.search_path.emplace_back(folder);
  }
  return links;
}

}  // namespace sc
