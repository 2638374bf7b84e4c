#include "scwatch/member/etcd_access.hpp"

#include <algorithm>
#include <stdexcept>

#include <openssl/pem.h>
#include <openssl/x509v3.h>

namespace sc {
namespace {

using PrivateKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

// These calls fail only for lack of memory, or in an OpenSSL without Ed25519.
void check_openssl(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL cannot make an Ed25519 certificate for etcd");
}

PrivateKey key_from(const std::string& seed) {
  PrivateKey key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr,
                                              reinterpret_cast<const unsigned char*>(seed.data()), seed.size()),
                 EVP_PKEY_free);
  check_openssl(key != nullptr);
  return key;
}

// Makes a certificate that is valid at any time, because a box that has lost power may boot with any date.
// `issuer` is null for the authority's own.
Certificate make_certificate(const char* name, EVP_PKEY* key, X509* issuer, EVP_PKEY* signer,
                             const std::vector<std::pair<int, std::string>>& extensions) {
  Certificate owner(X509_new(), X509_free);
  X509* const made = owner.get();
  check_openssl(made != nullptr);
  X509_NAME* const subject = X509_get_subject_name(made);
  check_openssl(X509_set_version(made, X509_VERSION_3) == 1 &&
                ASN1_INTEGER_set(X509_get_serialNumber(made), issuer == nullptr ? 1 : 2) == 1 &&
                ASN1_TIME_set_string_X509(X509_getm_notBefore(made), "19700101000000Z") == 1 &&
                ASN1_TIME_set_string_X509(X509_getm_notAfter(made), "99991231235959Z") == 1 &&
                X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_ASC,
                                           reinterpret_cast<const unsigned char*>(name), -1, -1, 0) == 1 &&
                X509_set_issuer_name(made, issuer == nullptr ? subject : X509_get_subject_name(issuer)) == 1 &&
                X509_set_pubkey(made, key) == 1);
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
        X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()), X509_EXTENSION_free);
    check_openssl(extension != nullptr && X509_add_ext(made, extension.get(), -1) == 1);
  }
  check_openssl(X509_sign(made, signer, nullptr) > 0);
  return owner;
}

std::string to_pem(const std::function<int(BIO*)>& write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
  check_openssl(memory != nullptr && write(memory.get()) == 1);
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

// etcd's members check each other's certificates against the addresses that they dial.
std::string names_of_members(const Config& config) {
  Words names{"IP:127.0.0.1", "DNS:localhost"};
  for (const WatcherConfig& watcher : config.watchers) {
    for (const Address& address : watcher.addresses)
      names.push_back((address.is_numeric() ? "IP:" : "DNS:") + address.host.substr(0, address.host.find('%')));
  }
  return join(names, ",");
}

}  // namespace

EtcdAccess own_etcd_access(const Config& config, const ClusterKey& key, std::uint64_t id) {
  const PrivateKey signer = key_from(key.derive(fmt::format("etcd authority {:016x}", id)));
  const PrivateKey own = key_from(key.derive(fmt::format("etcd member {:016x}", id)));
  const Certificate authority =
      make_certificate("Scorewatch", signer.get(), nullptr, signer.get(),
                       {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "critical,keyCertSign"}});
  const Certificate member = make_certificate(
      "Scorewatch watcher", own.get(), authority.get(), signer.get(),
      {{NID_ext_key_usage, "serverAuth,clientAuth"}, {NID_subject_alt_name, names_of_members(config)}});
  return {.checks_host_names = false,
          .authority = to_pem([&](BIO* out) { return PEM_write_bio_X509(out, authority.get()); }),
          .certificate = to_pem([&](BIO* out) { return PEM_write_bio_X509(out, member.get()); }),
          .private_key = to_pem([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, own.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

Address local_endpoint(const std::vector<Address>& own) {
  const bool is_private = std::ranges::all_of(own, &Address::is_loopback) && own.front().is_numeric();
  return etcd_client_address({is_private ? own.front().host : "127.0.0.1", own.front().port});
}

std::vector<Address> other_endpoints(const Config& config, const WatcherConfig& own) {
  std::vector<Address> endpoints;
  for (const bool wants_first : {true, false}) {
    for (const WatcherConfig& watcher : config.watchers) {
      for (const Address& address : watcher.addresses) {
        if (watcher.name != own.name && wants_first == (address == watcher.addresses.front()))
          endpoints.push_back(etcd_client_address(address));
      }
    }
  }
  return endpoints;
}

Result<EtcdAccess> site_etcd_access(const EtcdConfig& etcd) {
  EtcdAccess access{.endpoints = etcd.endpoints, .uses_tls = etcd.uses_tls};
  for (const auto& [file, target] : {std::pair{&etcd.ca_file, &access.authority},
                                     {&etcd.cert_file, &access.certificate},
                                     {&etcd.key_file, &access.private_key}}) {
    if (file->empty()) continue;
    auto text = read_file(*file);
    if (!text) return fail("watch.etcd: {}", text.error().message);
    *target = std::move(*text);
  }
  return access;
}

}  // namespace sc
