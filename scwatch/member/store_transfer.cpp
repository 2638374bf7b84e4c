#include "scwatch/member/store_transfer.hpp"

#include "libbase/text/encoding.hpp"
#include "libcomm/proto/frame.hpp"
#include "scwatch/core/election/joining.hpp"
#include "scwatch/etcd/etcd_store.hpp"
#include "scwatch/etcd/sealing.hpp"
#include "scwatch/member/etcd_access.hpp"
#include "scwatch/member/etcd_process.hpp"
#include "scwatch/member/store_folder.hpp"
#include "scwatch/store/store_checks.hpp"

namespace sc {
namespace {

constexpr std::string_view kExportMark = "scorewatch-store";
constexpr std::size_t kExportLineBytes = 48;  // That makes 64 characters.
constexpr Duration kSalvageLimit = 20s;

Result<pb::Batch> load_from(const EtcdAccess& access, const ClusterKey& key) {
  EventLoop unused;
  return EtcdStore(unused, access, key, false).load();
}

// Reads a member's data without the other members. That rewrites the list of members, so it is done on a copy.
Result<pb::Batch> salvage(const Config& config, const ClusterKey& key, const StoreFolder& folder,
                          std::uint64_t id) {
  const auto address = find_spare_ports();
  if (!address) return fail(address.error());
  const Path copy = folder.path() / "etcd-copy";
  remove_tree(copy);
  std::error_code error;
  std::filesystem::copy(folder.member_folder(id), copy, std::filesystem::copy_options::recursive, error);
  EtcdAccess access = own_etcd_access(config, key, id);
  access.endpoints = {etcd_client_address(*address)};
  const auto read = [&](const std::unique_ptr<EtcdProcess>& process) {
    EtcdClient client(access);
    return process->await_start(client, kSalvageLimit).and_then([&] { return load_from(access, key); });
  };
  auto all =
      error
          ? fail("cannot copy {}: {}", folder.member_folder(id).native(), error.message())
          : EtcdProcess::start({EtcdLaunch::Mode::kSalvage, "export", copy, access, {*address}}).and_then(read);
  remove_tree(copy);
  return all;
}

// Returns nothing if there is no store to read.
Result<std::optional<pb::Batch>> read_store(const Config& config, const ClusterKey& key,
                                            const StoreFolder& folder, const pb::Holding& holding) {
  const auto some = [](pb::Batch all) { return std::optional(std::move(all)); };
  if (holding.id() != 0) {
    auto all = salvage(config, key, folder, holding.id());
    // This is how etcd refuses a member that was still joining. The others have all that it has.
    if (!all && all.error().message.find("removed all voters") != std::string::npos) return std::nullopt;
    return std::move(all).map(some);
  }
  const bool may_be_a_file = holding.kind() != pb::Holding::NOTHING && holding.kind() != pb::Holding::MEMBER;
  if (may_be_a_file && access(folder.sqlite_file().c_str(), F_OK) == 0) return folder.read_sqlite().map(some);
  if (config.watch.etcd.endpoints.empty()) return std::nullopt;
  return site_etcd_access(config.watch.etcd)
      .and_then([&](const EtcdAccess& site) { return load_from(site, key); })
      .map(some);
}

}  // namespace

Result<std::string> export_store(const Config& config, const ClusterKey& key) {
  const StoreFolder folder(config);
  auto holding = folder.holding();
  if (!holding) return fail(holding.error());
  const auto all = read_store(config, key, folder, *holding);
  if (!all) return fail(all.error());
  std::string none = fmt::format("{} none\n", kExportMark);
  if (!*all && holding->kind() == pb::Holding::NOTHING) return none;
  holding->set_kind(pb::Holding::EXPORTED);
  if (*all) holding->set_generation(std::max(holding->generation(), generation_of((*all)->cluster().term())));
  if (const auto marked = folder.set_holding(*holding); !marked) return fail(marked.error());
  if (!*all) return none;
  const pb::ClusterRecord& cluster = (*all)->cluster();

  std::string text = fmt::format("{} {} {}\n", kExportMark, cluster.term(), cluster.version());
  const std::string sealed = seal(key, kExportMark, (*all)->SerializeAsString());
  for (std::size_t at = 0; at < sealed.size(); at += kExportLineBytes)
    text += to_base64(std::string_view(sealed).substr(at, kExportLineBytes)) + '\n';
  return text;
}

Result<> retire_store(const Config& config) {
  const StoreFolder folder(config);
  return folder.holding().and_then([&](const pb::Holding& holding) {
    return holding.kind() == pb::Holding::NOTHING ? Result<>() : folder.switch_to({}, true);
  });
}

Result<> import_store(const Config& config, const ClusterKey& key, std::string_view text) {
  const auto decoded = decode_text(text);
  const std::string_view lines = decoded ? trim(*decoded) : "";
  if (!lines.starts_with(kExportMark) || lines.find('\n') == std::string_view::npos)
    return fail("the input holds no store; give it what `scwatch --export-store` printed");
  const auto sealed = from_base64(lines.substr(lines.find('\n')));
  const auto plain = sealed ? unseal(key, kExportMark, *sealed) : std::nullopt;
  pb::Batch all;
  if (!plain || !parse_message(*plain, all))
    return fail("the input is cut short or damaged, or was exported under another cluster key");
  if (const auto whole = check_records(all); !whole)
    return fail("the store is damaged: {}", whole.error().message);

  const StoreFolder folder(config);
  const auto holding = folder.holding();
  if (!holding) return fail(holding.error());
  if (holding->kind() != pb::Holding::NOTHING && holding->kind() != pb::Holding::EXPORTED)
    return fail("{} has a store already; save it first, with `scwatch --export-store`", folder.path().native());
  pb::Holding imported;
  imported.set_kind(pb::Holding::IMPORTED);
  imported.set_generation(std::max(generation_of(all.cluster().term()), holding->generation()));
  // Without a line, the new file would count before its generation is noted.
  return folder.set_holding(*holding).and_then([&] { return folder.write_sqlite(all); }).and_then([&] {
    return folder.switch_to(imported, false);
  });
}

}  // namespace sc
