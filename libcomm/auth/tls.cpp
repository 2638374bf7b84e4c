#include "libcomm/auth/tls.hpp"

#include <array>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "libbase/os/random.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxIdentityBytes = 256;

std::string openssl_reason(unsigned long error) {
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "unknown error";
}

SSL_SESSION* make_psk_session(SSL* ssl, const std::string& key) {
  constexpr std::array<unsigned char, 2> kAes128GcmSha256{0x13, 0x01};
  SSL_SESSION* session = SSL_SESSION_new();
  if (session != nullptr &&
      SSL_SESSION_set1_master_key(session, reinterpret_cast<const unsigned char*>(key.data()), key.size()) ==
          1 &&
      SSL_SESSION_set_cipher(session, SSL_CIPHER_find(ssl, kAes128GcmSha256.data())) == 1 &&
      SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION) == 1) {
    return session;
  }
  SSL_SESSION_free(session);
  return nullptr;
}

// Returns whether a handshake failed because the keys differ. The callee sees a binder that does not verify,
// and the caller gets an alert, which differs between OpenSSL versions.
bool is_wrong_key(unsigned long error) {
  const int reason = ERR_GET_REASON(error);
  return reason == SSL_R_BINDER_DOES_NOT_VERIFY || reason == SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER ||
         reason == SSL_R_TLSV1_ALERT_DECRYPT_ERROR;
}

}  // namespace

Result<Credentials> Credentials::make(ClusterKey key, std::string_view identity) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX* const raw = context.get();
  // Offering only one cipher suite and one group makes the handshake twenty times cheaper.
  if (raw == nullptr || SSL_CTX_set_min_proto_version(raw, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(raw, "TLS_AES_128_GCM_SHA256") != 1 ||
      SSL_CTX_set1_groups_list(raw, "X25519") != 1) {
    return fail("cannot set up TLS: {}", openssl_reason(ERR_get_error()));
  }
  SSL_CTX_set_num_tickets(raw, 0);
  SSL_CTX_set_options(raw, SSL_OP_NO_TICKET);
  SSL_CTX_clear_options(raw, SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
  SSL_CTX_set_session_cache_mode(raw, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS);
  TlsSession::install_callbacks(raw);
  return Credentials(std::move(key), identity, std::move(context));
}

Result<Credentials> Credentials::load(const Path& key_file, std::string_view identity) {
  return ClusterKey::load(key_file).and_then([&](const ClusterKey& key) { return make(key, identity); });
}

Result<Credentials> Credentials::from_ticket(Ticket ticket) {
  auto credentials = make(ClusterKey(random_bytes(ticket.key.size())), ticket.identity);
  if (credentials) credentials->own_ = std::move(ticket);
  return credentials;
}

void TlsSession::install_callbacks(SSL_CTX* context) {
  SSL_CTX_set_psk_use_session_callback(
      context, [](SSL* ssl, const EVP_MD*, const unsigned char** id, std::size_t* size, SSL_SESSION** session) {
        const Ticket& own = static_cast<TlsSession*>(SSL_get_app_data(ssl))->credentials_.own_;
        *id = reinterpret_cast<const unsigned char*>(own.identity.data());
        *size = own.identity.size();
        *session = make_psk_session(ssl, own.key);
        return *session != nullptr ? 1 : 0;
      });
  SSL_CTX_set_psk_find_session_callback(
      context, [](SSL* ssl, const unsigned char* id, std::size_t size, SSL_SESSION** session) {
        if (size > kMaxIdentityBytes) return 0;
        auto* self = static_cast<TlsSession*>(SSL_get_app_data(ssl));
        self->caller_identity_.assign(reinterpret_cast<const char*>(id), size);
        *session = make_psk_session(ssl, self->credentials_.key_.derive(self->caller_identity_));
        return *session != nullptr ? 1 : 0;
      });
}

BIO* TlsSession::make_bio() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* const made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "buffers");
    if (made == nullptr) throw std::bad_alloc();
    BIO_meth_set_read_ex(made, [](BIO* bio, char* into, std::size_t room, std::size_t* count) {
      std::string_view& unread = static_cast<TlsSession*>(BIO_get_data(bio))->from_peer_;
      *count = unread.copy(into, room);
      unread.remove_prefix(*count);
      BIO_clear_retry_flags(bio);
      if (*count == 0) BIO_set_retry_read(bio);
      return *count > 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
      static_cast<TlsSession*>(BIO_get_data(bio))->for_peer_->append(bytes, size);
      *count = size;
      return 1;
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  BIO* const bio = BIO_new(method);
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  return bio;
}

TlsSession::TlsSession(const Credentials& credentials, Side side)
    : credentials_(credentials), ssl_(SSL_new(credentials.context_.get())) {
  if (ssl_ == nullptr) throw std::bad_alloc();
  SSL_set_app_data(ssl_, this);
  BIO* const bio = make_bio();
  SSL_set_bio(ssl_, bio, bio);
  if (side == Side::kCaller) {
    SSL_set_connect_state(ssl_);
  } else {
    SSL_set_accept_state(ssl_);
  }
}

TlsSession::~TlsSession() { SSL_free(ssl_); }

Result<> TlsSession::check(int result) {
  if (result > 0 || SSL_get_error(ssl_, result) == SSL_ERROR_WANT_READ) return {};
  const unsigned long error = ERR_peek_error();
  ERR_clear_error();
  if (established_) return fail("TLS failed: {}", openssl_reason(error));
  if (is_wrong_key(error)) {
    return fail(
        Error{"the two ends have different cluster keys; copy one key file to every node", EKEYREJECTED});
  }
  return fail("the other end is not a Scorewatch program (TLS: {})", openssl_reason(error));
}

Result<> TlsSession::receive(std::string_view ciphertext, std::string& plaintext, std::string& for_peer) {
  // OpenSSL is called until it wants more, by when it has taken all of these bytes.
  from_peer_ = ciphertext;
  for_peer_ = &for_peer;
  if (!established_) {
    if (const int result = SSL_do_handshake(ssl_); result != 1) return check(result);
    // A server with any certificate can finish a handshake. Only a resumed session proves that it has the key.
    if (SSL_session_reused(ssl_) != 1) return fail("the other end is not a Scorewatch program (it has no key)");
    established_ = true;
  }
  thread_local std::array<char, kTlsRecordBytes> buffer;
  while (true) {
    const int count = SSL_read(ssl_, buffer.data(), static_cast<int>(buffer.size()));
    if (count <= 0) return check(count);
    plaintext.append(buffer.data(), static_cast<std::size_t>(count));
  }
}

Result<> TlsSession::send(std::string_view plaintext, std::string& for_peer) {
  from_peer_ = {};
  for_peer_ = &for_peer;
  return check(SSL_write(ssl_, plaintext.data(), static_cast<int>(plaintext.size())));
}

}  // namespace sc
