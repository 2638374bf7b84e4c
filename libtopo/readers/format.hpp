// What the reader of one tool's output is given, and what it provides.
#pragma once

#include <unordered_map>

#include "libbase/result.hpp"
#include "libtopo/fabric.hpp"

namespace sc::topo::readers {

struct Line {
  std::size_t number = 0;
  std::string_view text;
};

// The lines that one run of a tool printed, trimmed, without blank lines and messages. Never empty.
struct Output {
  std::string_view file;
  std::string_view tool;
  std::vector<Line> lines;

  // "FILE:LINE"
  std::string place(const Line& line) const;
  tl::unexpected<Error> damaged(const Line& line) const;
  tl::unexpected<Error> cut_short(const Line& line, std::string_view evidence) const;
  // A gap for a tool that can be asked for a part of the fabric, which looks the same as a cut.
  std::string partial(const Line& line, std::size_t one_sided_links) const;
};

struct Format {
  std::string_view tool;
  // Whether a line can only be this tool's, even if the rest of it is damaged.
  bool (*claims)(std::string_view line);
  // Whether a line is this tool's, given that the lines before it are. Null if `claims` says it all.
  bool (*continues)(std::string_view line);
  // A tool that describes one host leaves that host's name empty.
  Result<Fabric> (*read)(const Output& output);
  bool describes_one_host;
};

extern const Format kIbstat;
extern const Format kIbstatus;
extern const Format kIbvDevinfo;
extern const Format kRdmaLink;
extern const Format kSminfo;
extern const Format kIblinkinfo;
extern const Format kIbnetdiscover;
extern const Format kPortReport;
extern const Format kNodeList;
extern const Format kIbdev2netdev;
extern const Format kNmcliStatus;
extern const Format kNmcliShow;

// Null if no format claims the line.
const Format* claimant(std::string_view line);
bool opens_netplan(std::string_view line);

// Adds the port, in order, if it is new.
Port& port_of(Device& device, unsigned number);

// Collects the devices and links of a tool that walks an InfiniBand subnet.
class Subnet {
 public:
  // Adds the device if it is new. The reference lasts until the next one is added.
  Device& device(Guid guid);
  bool has(Guid guid) const { return places_.contains(guid); }
  // Notes a port's LID and GUID where they belong: a switch has them on port 0 alone.
  Port& address(LinkEnd end, Guid port_guid, std::optional<unsigned> lid);
  // A link as seen from its end `a`.
  void connect(const Link& link, const Line& line);

  struct LooseEnd {
    LinkEnd missing;
    Line line;
  };
  // The tools print each link from both ends, so these show that something is missing.
  std::vector<LooseEnd> loose_ends() const;
  Fabric finish() && { return std::move(fabric_); }

 private:
  Fabric fabric_;
  std::unordered_map<Guid, std::size_t> places_;
  std::vector<Line> link_lines_;
};

void set_signalling(Port& port, Signalling signalling);
// Turns "LINK_UP" into "LinkUp", as ibstat and sysfs spell it.
std::string physical_state_of_constant(std::string_view constant);

}  // namespace sc::topo::readers
