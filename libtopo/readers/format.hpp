// The interface between a file's transcript and the reader of one tool's output. To support another tool, write
// its Format in a file of its own, declare it here and list it in format_claiming().
#pragma once

#include "libbase/result.hpp"
#include "libtopo/fabric.hpp"

namespace sc::topo::readers {

struct Line {
  std::size_t number = 0;
  std::string_view text;
};

// The lines that one run of a tool printed, trimmed, without blank lines and messages. There is at least one.
struct Output {
  std::string_view file;
  std::string_view tool;
  std::vector<Line> lines;

  // Returns "FILE:LINE".
  std::string place(const Line& line) const;
  tl::unexpected<Error> damaged(const Line& line) const;
  tl::unexpected<Error> cut_short(const Line& line, std::string_view evidence) const;
};

struct Format {
  std::string_view tool;
  // Returns whether a line can only be this tool's, even if the rest of it is damaged.
  bool (*claims)(std::string_view line);
  // Returns whether a line is this tool's, given that the lines before it are. It is null if `claims` is
  // enough.
  bool (*continues)(std::string_view line);
  // Reads the output. A tool that describes one host leaves that host's name empty.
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

// Returns null if no format claims the line.
const Format* format_claiming(std::string_view line);
bool opens_netplan(std::string_view line);

// Returns the port, which it adds in the order of numbers if it is new.
Port& port_of(Device& device, unsigned number);

// Sets the port's signalling and its rate, unless the signalling is not known.
void set_signalling(Port& port, Signalling signalling);
// Turns "LINK_UP" into "LinkUp", as ibstat and sysfs spell it.
std::string physical_state_of_constant(std::string_view constant);

}  // namespace sc::topo::readers
