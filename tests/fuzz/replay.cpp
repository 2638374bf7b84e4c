// Stands in for libFuzzer: runs a target once on each file named, or on each file in a folder.
#include "libbase/os/files.hpp"
#include "tests/fuzz/target.hpp"

namespace {

bool replay(const sc::Path& file) {
  const auto bytes = sc::read_file(file);
  fmt::print(stderr, "{}\n", bytes ? file.native() : bytes.error().message);
  if (bytes) LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes->data()), bytes->size());
  return bytes.has_value();
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<sc::Path> files;
  for (const sc::Path& path : std::vector<sc::Path>(argv + 1, argv + argc)) {
    if (!is_directory(path)) files.push_back(path);
    for (const auto& name : sc::list_folder(path)) files.push_back(path / name);
  }
  if (files.empty()) {
    fmt::print(stderr, "There is nothing to replay; name some files, or a folder that has some.\n");
    return EXIT_FAILURE;
  }
  return std::ranges::all_of(files, replay) ? EXIT_SUCCESS : EXIT_FAILURE;
}
