// Decides which host each piece of each file describes, and makes one fabric of them all.
#include "libtopo/readers/read.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "libtopo/merge.hpp"
#include "libtopo/readers/transcript.hpp"

namespace sc::topo {
namespace {

using Path = std::filesystem::path;
using readers::Piece;
using readers::Transcript;

std::string stem_of(const Path& path) { return path == "-" ? "stdin" : path.stem().string(); }

// Returns the nearest folder that could be named after a host: "node1" for "node1/etc/netplan/40-cx7.yaml".
std::string folder_of(const Path& path) {
  Path folder = path.lexically_normal().parent_path();
  while (folder.filename() == "netplan" || folder.filename() == "etc") folder = folder.parent_path();
  const std::string name = folder.filename();
  return name.empty() || name == ".." ? stem_of(path) : name;
}

// Returns whether the name begins with a number, as netplan's files usually do: "40-cx7.yaml".
bool is_numbered(const Path& path) {
  const std::string stem = path.stem();
  const auto digits = stem.find_first_not_of("0123456789");
  return digits != 0 && digits != std::string::npos && (stem[digits] == '-' || stem[digits] == '_');
}

// Returns "node1" for the index 0, "node1#2" for 1, and so on.
std::string nth_name(const std::string& name, unsigned index) {
  return index == 0 ? name : name + "#" + std::to_string(index + 1);
}

// Returns "node1" for "node1-ibstat.txt" and for "node1/ibstat.txt".
std::string host_of_output(const std::string& path) {
  std::string name = stem_of(path);
  for (const char* tool : {"ibstatus", "ibstat", "ibdev2netdev", "nmcli-device", "nmcli_device", "nmcli"}) {
    name = replace_all(std::move(name), tool, "");
  }
  const auto first = name.find_first_not_of("-_. ");
  if (first == std::string::npos) return folder_of(path);
  return name.substr(first, name.find_last_not_of("-_. ") - first + 1);
}

// Returns a name for each path: "node1" for "node1.yaml" and for "node1/40-cx7.yaml". The names all differ,
// except for the numbered files of one folder called "netplan", which belong to one host.
Words hosts_of_netplan(const Words& paths) {
  std::map<Path, unsigned> in_folder;
  std::map<std::string, unsigned> with_stem;
  for (const Path path : paths) {
    ++in_folder[path.parent_path()];
    ++with_stem[stem_of(path)];
  }
  Words names;
  std::map<std::string, unsigned> uses;
  // The host of each file, or of each folder whose files are all one host's.
  std::map<Path, std::string> owners;
  for (const Path path : paths) {
    const bool is_layer = is_numbered(path) && path.parent_path().filename() == "netplan";
    const bool is_alone = in_folder[path.parent_path()] == 1;
    const bool by_folder = is_layer || (is_numbered(path) && is_alone) || with_stem[stem_of(path)] > 1;
    const std::string name = by_folder ? folder_of(path) : stem_of(path);
    const auto [owner, is_new] = owners.try_emplace(is_layer ? path.parent_path() : path);
    if (is_new) {
      owner->second = nth_name(name, uses[name]);
      ++uses[name];
    }
    names.push_back(owner->second);
  }
  return names;
}

bool needs_host(const Piece& piece) { return piece.describes_one_host && piece.host.empty(); }

// Outputs that name no host are taken for one host's, unless one tool's output comes more than once.
bool has_several_unnamed_hosts(const std::vector<Transcript>& transcripts) {
  std::map<std::string_view, const Transcript*> sources;
  for (const Transcript& transcript : transcripts) {
    for (const Piece& piece : transcript.pieces) {
      if (!needs_host(piece)) continue;
      const Transcript* first_source = sources.try_emplace(piece.tool, &transcript).first->second;
      if (piece.repeat != 0 || first_source != &transcript) return true;
    }
  }
  return false;
}

void name_hosts_after_files(const std::vector<SavedFile>& files, std::vector<Transcript>& transcripts) {
  // This counts how many hosts of each name each tool has described so far.
  std::map<std::pair<std::string, std::string_view>, unsigned> taken;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::string name = host_of_output(files[index].name);
    std::map<std::string_view, unsigned> in_file;
    for (Piece& piece : transcripts[index].pieces) {
      if (!needs_host(piece)) continue;
      piece.host = nth_name(name, taken[{name, piece.tool}] + piece.repeat);
      in_file[piece.tool] = std::max(in_file[piece.tool], piece.repeat + 1);
    }
    for (const auto& [tool, hosts] : in_file) taken[{name, tool}] += hosts;
  }
}

bool shares_an_interface(const Piece& piece, const Host& configured) {
  return std::ranges::any_of(piece.fabric.hosts, [&](const Host& host) {
    return std::ranges::any_of(host.interfaces, [&](const Interface& interface) {
      return configured.netplan &&
             std::ranges::count(*configured.netplan, interface.name, &Interface::name) > 0;
    });
  });
}

// Output that names no host belongs to a netplan file's host if its own file is named after that host, or if
// that is the only one and has the same interfaces.
void name_hosts_after_netplan(const std::vector<SavedFile>& files, const std::vector<Host>& configured,
                              std::vector<Transcript>& transcripts) {
  std::vector<Piece*> unnamed;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::string name = host_of_output(files[index].name);
    for (Piece& piece : transcripts[index].pieces) {
      if (!needs_host(piece)) continue;
      if (transcripts[index].netplans.size() <= 1 && std::ranges::count(configured, name, &Host::name) > 0) {
        piece.host = name;
      } else {
        unnamed.push_back(&piece);
      }
    }
  }
  const auto matches = [&](const Piece* piece) { return shares_an_interface(*piece, configured.front()); };
  if (configured.size() != 1 || std::ranges::none_of(unnamed, matches)) return;
  for (Piece* piece : unnamed) piece->host = configured.front().name;
}

Fabric place_on_host(Piece piece) {
  if (!piece.describes_one_host) return std::move(piece.fabric);
  for (Device& device : piece.fabric.devices) device.host = piece.host;
  if (piece.fabric.hosts.empty() && !piece.host.empty()) piece.fabric.hosts.emplace_back();
  for (Host& host : piece.fabric.hosts) host.name = piece.host;
  return std::move(piece.fabric);
}

Result<Fabric> read_netplan_hosts(std::vector<Transcript>& transcripts) {
  Words paths;
  for (const Transcript& transcript : transcripts) {
    if (!transcript.netplans.empty()) paths.push_back(transcript.netplans.front().file.name);
  }
  const Words names = hosts_of_netplan(paths);
  auto name = names.begin();
  Words hosts;
  std::map<std::string, std::vector<SavedFile>> layers;
  for (Transcript& transcript : transcripts) {
    unsigned unnamed = 0;
    for (auto& [host, file] : transcript.netplans) {
      if (host.empty()) {
        host = nth_name(*name, unnamed);
        ++unnamed;
      }
      if (!layers.contains(host)) hosts.push_back(host);
      layers[host].push_back(std::move(file));
    }
    if (!transcript.netplans.empty()) ++name;
  }
  Fabric fabric;
  for (const std::string& host : hosts) {
    auto interfaces = read_netplan(layers[host]);
    if (!interfaces) return fail(interfaces.error());
    if (interfaces->empty())
      fabric.gaps.push_back(printable(layers[host][0].name) + " defines no interface; it may be cut short.");
    fabric.hosts.emplace_back().name = host;
    fabric.hosts.back().netplan = std::move(*interfaces);
  }
  return fabric;
}

}  // namespace

Result<Fabric> read_saved(const std::vector<SavedFile>& files) {
  std::vector<Transcript> transcripts;
  for (const SavedFile& file : files) {
    auto transcript = readers::read_transcript(file);
    if (!transcript) return fail(transcript.error());
    transcripts.push_back(std::move(*transcript));
  }
  if (has_several_unnamed_hosts(transcripts)) name_hosts_after_files(files, transcripts);
  auto configured = read_netplan_hosts(transcripts);
  if (!configured) return configured;
  name_hosts_after_netplan(files, configured->hosts, transcripts);
  std::vector<Fabric> parts;
  parts.push_back(std::move(*configured));
  for (Transcript& transcript : transcripts) {
    for (Piece& piece : transcript.pieces) parts.push_back(place_on_host(std::move(piece)));
    parts.emplace_back().gaps = std::move(transcript.gaps);
  }
  return merge(std::move(parts));
}

}  // namespace sc::topo
