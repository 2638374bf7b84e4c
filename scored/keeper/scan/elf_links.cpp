#include "scored/keeper/scan/elf_links.hpp"

#include <libelf.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <span>

namespace sc {
namespace {

constexpr std::size_t kMaxDynamicEntries = 256;
constexpr std::size_t kMaxTextBytes = 4096;

// Returns whether the file's header is 64-bit and keeps to 16-bit counts. libelf allocates memory for every
// section and segment that a file claims, and with ELF's extended counts a sparse file could claim billions.
bool has_plain_header(int fd) {
  Elf64_Ehdr header{};
  return pread(fd, &header, sizeof header, 0) == sizeof header && header.e_ident[EI_CLASS] == ELFCLASS64 &&
         header.e_phnum != PN_XNUM && (header.e_shnum != 0 || header.e_shoff == 0);
}

// Returns up to `count` items at a memory address, or none if no segment loads that address from the file.
template <typename Item>
std::span<const Item> read_at(Elf* elf, std::span<const Elf64_Phdr> segments, Elf64_Addr address,
                              std::size_t count, Elf_Type type) {
  for (const Elf64_Phdr& segment : segments) {
    const std::uint64_t skipped = address - segment.p_vaddr;
    if (segment.p_type != PT_LOAD || skipped >= segment.p_filesz) continue;
    count = std::min(count, (segment.p_filesz - skipped) / sizeof(Item));
    const auto offset = static_cast<std::int64_t>(segment.p_offset + skipped);
    if (const Elf_Data* data = elf_getdata_rawchunk(elf, offset, count * sizeof(Item), type))
      return {static_cast<const Item*>(data->d_buf), data->d_size / sizeof(Item)};
    break;
  }
  return {};
}

}  // namespace

std::optional<ElfLinks> read_elf_links(int fd) {
  if (!has_plain_header(fd)) return {};
  elf_version(EV_CURRENT);
  // The file is read rather than mapped, since a mapped file that shrinks would kill the keeper with SIGBUS.
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(fd, ELF_C_READ, nullptr), elf_end);
  const Elf64_Phdr* table = elf64_getphdr(elf.get());
  std::size_t count = 0;
  if (table == nullptr || elf_getphdrnum(elf.get(), &count) != 0) return {};
  const std::span segments(table, count);

  ElfLinks links;
  const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic == segments.end()) return links;
  auto entries = read_at<Elf64_Dyn>(elf.get(), segments, dynamic->p_vaddr, kMaxDynamicEntries, ELF_T_DYN);
  entries = {entries.begin(), std::ranges::find(entries, DT_NULL, &Elf64_Dyn::d_tag)};
  const auto strings = std::ranges::find(entries, DT_STRTAB, &Elf64_Dyn::d_tag);
  if (strings == entries.end()) return links;
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RPATH && entry.d_tag != DT_RUNPATH) continue;
    const Elf64_Addr address = strings->d_un.d_ptr + entry.d_un.d_val;
    const auto bytes = read_at<char>(elf.get(), segments, address, kMaxTextBytes, ELF_T_BYTE);
    const std::string text(bytes.begin(), std::ranges::find(bytes, '\0'));
    if (entry.d_tag == DT_NEEDED) {
      links.needed.push_back(text);
    } else {
      for (const auto folder : split(text, ':')) links.search_path.emplace_back(folder);
    }
  }
  return links;
}

}  // namespace sc
