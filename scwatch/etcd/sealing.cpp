#include "scwatch/etcd/sealing.hpp"

#include <memory>
#include <new>

#include <openssl/evp.h>

#include "libbase/os/random.hpp"

namespace sc {
namespace {

// Sealed bytes are a nonce, the tag, and the ciphertext.
constexpr std::size_t kNonceBytes = 12;
constexpr std::size_t kTagBytes = 16;

const unsigned char* input(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
unsigned char* output(std::string& bytes, std::size_t offset = 0) {
  return reinterpret_cast<unsigned char*>(bytes.data()) + offset;
}
int length_of(std::string_view bytes) { return static_cast<int>(bytes.size()); }

// Encrypts or decrypts `from` into `to`. The tag is written in the first case, and checked in the second.
bool run_cipher(const ClusterKey& key, bool encrypts, std::string_view label, std::string_view nonce,
                unsigned char* tag, std::string_view from, unsigned char* to) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* const cipher = owner.get();
  const std::string secret = key.derive("store contents");
  int count = 0;
  return cipher != nullptr &&
         EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), nullptr, input(secret), input(nonce), encrypts ? 1 : 0) ==
             1 &&
         EVP_CipherUpdate(cipher, nullptr, &count, input(label), length_of(label)) == 1 &&
         EVP_CipherUpdate(cipher, to, &count, input(from), length_of(from)) == 1 &&
         (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, kTagBytes, tag) == 1) &&
         EVP_CipherFinal_ex(cipher, to, &count) == 1 &&
         (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, kTagBytes, tag) == 1);
}

}  // namespace

std::string seal(const ClusterKey& key, std::string_view label, std::string_view plain) {
  const std::string nonce = random_bytes(kNonceBytes);
  std::string sealed = nonce;
  sealed.resize(kNonceBytes + kTagBytes + plain.size());
  // Only a lack of memory can make it fail.
  if (!run_cipher(key, true, label, nonce, output(sealed, kNonceBytes), plain,
                  output(sealed, kNonceBytes + kTagBytes)))
    throw std::bad_alloc();
  return sealed;
}

std::optional<std::string> unseal(const ClusterKey& key, std::string_view label, std::string_view sealed) {
  if (sealed.size() < kNonceBytes + kTagBytes) return {};
  std::string tag(sealed.substr(kNonceBytes, kTagBytes));
  const std::string_view ciphertext = sealed.substr(kNonceBytes + kTagBytes);
  std::string plain(ciphertext.size(), '\0');
  if (!run_cipher(key, false, label, sealed.substr(0, kNonceBytes), output(tag), ciphertext, output(plain)))
    return {};
  return plain;
}

std::string to_base64(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(static_cast<std::size_t>(EVP_EncodeBlock(output(text), input(bytes), length_of(bytes))));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> decoder(EVP_ENCODE_CTX_new(),
                                                                                EVP_ENCODE_CTX_free);
  if (!decoder) return {};
  std::string bytes(text.size(), '\0');
  int count = 0;
  int rest = 0;
  EVP_DecodeInit(decoder.get());
  if (EVP_DecodeUpdate(decoder.get(), output(bytes), &count, input(text), length_of(text)) < 0) return {};
  if (EVP_DecodeFinal(decoder.get(), output(bytes, static_cast<std::size_t>(count)), &rest) < 0) return {};
  bytes.resize(static_cast<std::size_t>(count) + static_cast<std::size_t>(rest));
  return bytes;
}

}  // namespace sc
