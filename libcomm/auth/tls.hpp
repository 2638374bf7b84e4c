// TLS 1.3 with a pre-shared key. It works on buffers and has no socket, so any transport can carry it.
#pragma once

#include <memory>
#include <string>

#include "libcomm/auth/cluster_key.hpp"

struct bio_st;
struct ssl_ctx_st;
struct ssl_st;

namespace sc {

inline constexpr std::size_t kTlsRecordBytes = 16 * kKiB;

// An identity and its key, for a caller who does not hold the cluster key.
struct Ticket {
  std::string identity;
  std::string key;
};

// This process's identity and keys. It must outlive every session that is made from it.
class Credentials {
 public:
  static Result<Credentials> make(ClusterKey key, std::string_view identity);
  static Result<Credentials> load(const Path& key_file, std::string_view identity);

  // Makes credentials that can call a daemon, but cannot accept calls.
  static Result<Credentials> from_ticket(Ticket ticket);

  const std::string& identity() const { return own_.identity; }
  Ticket issue(std::string_view identity) const { return {std::string(identity), key_.derive(identity)}; }

 private:
  friend class TlsSession;
  Credentials(ClusterKey key, std::string_view identity, std::shared_ptr<ssl_ctx_st> context)
      : key_(std::move(key)), own_(issue(identity)), context_(std::move(context)) {}

  ClusterKey key_;
  Ticket own_;
  std::shared_ptr<ssl_ctx_st> context_;
};

enum class Side : std::uint8_t { kCaller, kCallee };

class TlsSession {
 public:
  TlsSession(const Credentials& credentials, Side side);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  // Takes bytes from the peer, and appends what they decrypt to. Whatever the peer must be told, even of a
  // failure, is appended to `for_peer`. The calling side starts the handshake by passing no bytes. Error::code
  // is EKEYREJECTED if the two ends hold different keys.
  Result<> receive(std::string_view ciphertext, std::string& plaintext, std::string& for_peer);
  // Encrypts bytes, and appends them to `for_peer`. The session must be established.
  Result<> send(std::string_view plaintext, std::string& for_peer);

  bool established() const { return established_; }
  // Returns, on the callee, the identity that the caller claims. It is proven once the session is established.
  const std::string& caller_identity() const { return caller_identity_; }

 private:
  friend class Credentials;
  static void install_callbacks(ssl_ctx_st* context);
  bio_st* make_bio();
  Result<> check(int result);

  const Credentials& credentials_;
  ssl_st* ssl_;
  // OpenSSL reads from and writes to the caller's own buffers, which saves a copy each way.
  std::string_view from_peer_;
  std::string* for_peer_ = nullptr;
  std::string caller_identity_;
  bool established_ = false;
};

}  // namespace sc
