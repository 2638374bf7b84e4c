// score keygen
#include "libcomm/auth/cluster_key.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"

namespace sc {

int make_key(const Path& file) {
  if (const auto made = ClusterKey::generate(file); !made) return report(made.error(), kExitFailure);
  print_note(fmt::format("wrote {}; copy it to every node, readable only by its owner", file.native()));
  return 0;
}

}  // namespace sc
