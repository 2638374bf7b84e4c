// Odd files among a command's words. The cluster tests have the real MPI programs.
#include "scored/keeper/scan/linked_mpi.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <gmock/gmock.h>

#include "scored/keeper/scan/elf_links.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace sc {
namespace {

TEST(ElfLinks, AFileThatIsCutShortNamesNothing) {
  const Fd program = open_file("/bin/sh", O_RDONLY).value();
  EXPECT_THAT(read_elf_links(program.get()).value_or(ElfLinks()).needed, testing::Contains("libc.so.6"));

  const test::ScratchFolder folder;
  const std::string whole = read_file("/bin/sh").value();
  for (const std::size_t size : {0U, 10U, 64U, 100U, 4096U}) {
    ASSERT_TRUE(replace_file(folder.path() / "cut", whole.substr(0, size)));
    const Fd file = open_file(folder.path() / "cut", O_RDONLY).value();
    EXPECT_THAT(read_elf_links(file.get()).value_or(ElfLinks()).needed, testing::IsEmpty()) << size;
  }
}

TEST(LinkedMpi, EndsDespitePipesDevicesAndScriptsThatNameThemselves) {
  const test::ScratchFolder folder;
  ASSERT_EQ(mkfifo((folder.path() / "pipe.sh").c_str(), 0600), 0);
  ASSERT_TRUE(replace_file(folder.path() / "loop.sh", "./loop.sh\n"));
  EXPECT_EQ(inspect_command({"sh", "pipe.sh", "loop.sh", "/dev/zero", "/", "", std::string(9000, 'a')},
                            folder.path(), {})
                .mpi,
            MpiKind::kUnknown);
}

}  // namespace
}  // namespace sc
