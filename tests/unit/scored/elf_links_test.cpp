// Tests the reading of ELF files on a real program, and on damaged copies of it.
#include "scored/keeper/scan/elf_links.hpp"

#include <elf.h>
#include <fcntl.h>

#include <cstring>
#include <random>

#include <gmock/gmock.h>

#include "tests/unit/scratch_folder.hpp"

namespace sc {
namespace {

class ElfLinksTest : public testing::Test {
 protected:
  // Writes `bytes` to a file, extends that with a hole to `size`, and returns the libraries that it names.
  Words needed_by(const std::string& bytes, std::size_t size = 0) const {
    const Path path = folder_.path() / "program";
    EXPECT_TRUE(replace_file(path, bytes));
    if (size > 0) std::filesystem::resize_file(path, size);
    return read_elf_links(open_file(path, O_RDONLY).value().get()).value_or(ElfLinks()).needed;
  }

  const test::ScratchFolder folder_;
  std::string program_ = read_file("/bin/sh").value();
};

TEST_F(ElfLinksTest, AFileThatIsCutShortNamesNothing) {
  EXPECT_THAT(needed_by(program_), testing::Contains("libc.so.6"));
  for (const std::size_t size : {0U, 10U, 64U, 100U, 4096U})
    EXPECT_THAT(needed_by(program_.substr(0, size)), testing::IsEmpty()) << size;
}

TEST_F(ElfLinksTest, AFileOfAnotherClassNamesNothing) {
  program_[EI_CLASS] = ELFCLASS32;
  EXPECT_THAT(needed_by(program_), testing::IsEmpty());
}

TEST_F(ElfLinksTest, AHugeFileIsReadUnlessItClaimsMillionsOfSections) {
  EXPECT_THAT(needed_by(program_, 4096 * kMiB), testing::Contains("libc.so.6"));
  Elf64_Ehdr header{};
  std::memcpy(&header, program_.data(), sizeof header);
  header.e_shnum = 0;
  const Elf64_Shdr first_section{.sh_size = 2'000'000};
  std::memcpy(program_.data(), &header, sizeof header);
  std::memcpy(&program_.at(header.e_shoff), &first_section, sizeof first_section);
  EXPECT_THAT(needed_by(program_, 4096 * kMiB), testing::IsEmpty());
}

TEST_F(ElfLinksTest, DamagedHeadersAreHarmless) {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    std::minstd_rand random(seed);
    std::string damaged = program_;
    for (int count = 0; count < 16; ++count) damaged[random() % 1024] = static_cast<char>(random());
    EXPECT_LE(needed_by(damaged).size(), 256U) << seed;
  }
}

}  // namespace
}  // namespace sc
