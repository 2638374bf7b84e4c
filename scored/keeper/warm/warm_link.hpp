// The keeper's end of its socket to warm_hook.py. Each packet from there is a letter and a text:
//
//   I  The script has imported this module, or has put this folder ahead of the installed packages.
//   V  The script has changed a variable and then imported more, as the text says. No more is reported.
//   R  The standby has imported one list.
//   C  The start is cold, for this reason.
//
// The keeper sends a standby fields with zero bytes between them. They are "I" and the modules to import, and
// at last "go", with the name, the old and the new value of each variable that differs. A value that is set
// begins with "=". The words "record" and "no-input" may follow "go" in its field.
#pragma once

#include <span>

#include "libbase/os/fd.hpp"
#include "libcomm/job/job_variables.hpp"
#include "scored/keeper/loop/poll_set.hpp"

namespace sc {

struct WarmPacket {
  char kind = 0;  // 0 means that the link has closed.
  std::string text;
};

class WarmLink {
 public:
  enum class Role : std::uint8_t { kRecord, kStandby };

  // Changes a Python command and its environment to run under the hook, and returns the hook's end of the link.
  Result<Fd> open(Role role, Words& command, Words& environment);
  void watch(PollSet& ready, const std::function<void(const WarmPacket&)>& on_packet);

  void send_imports(const Words& modules) const;
  // Returns false if the standby has gone.
  bool send_attempt(const Variables& before, const Variables& after, bool records_if_cold,
                    bool gets_input) const;

 private:
  bool send_fields(const Words& fields) const;

  Fd socket_;
};

// This holds warm_hook.py, which the build embeds.
struct EmbeddedFile {
  std::string_view name;
  std::string_view bytes;
};
std::span<const EmbeddedFile> warm_hook_files();

}  // namespace sc
