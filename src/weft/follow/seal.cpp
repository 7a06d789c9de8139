#include "weft/follow/seal.hpp"

#include <sodium.h>

#include "weft/state/digest.hpp"

namespace weft::follow {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kTagBytes = 16;
constexpr std::size_t kMacBytes = crypto_aead_chacha20poly1305_ietf_ABYTES;
static_assert(state::kDigestBytes == crypto_aead_chacha20poly1305_ietf_KEYBYTES);

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string nonce_for(Seal::Use use, std::uint64_t count) {
  std::string nonce = state::pack(use, count);
  nonce.resize(crypto_aead_chacha20poly1305_ietf_NPUBBYTES);
  return nonce;
}

}  // namespace

std::string tag_of(const Root& root, const Hello& hello, Guid master) {
  return state::digest_of(state::pack(root.key, "hello"sv, hello.from, master, hello.nonce))
      .substr(0, kTagBytes);
}

Seal::Seal(const Root& root, const Hello& hello, Guid master, std::string_view masters_nonce)
    : key_(state::digest_of(
          state::pack(root.key, "session"sv, hello.from, master, hello.nonce, masters_nonce))) {}

std::string Seal::close(Use use, std::uint64_t count, std::string_view plain) const {
  std::string sealed(plain.size() + kMacBytes, 0);
  crypto_aead_chacha20poly1305_ietf_encrypt(
      reinterpret_cast<unsigned char*>(sealed.data()), nullptr, bytes_of(plain), plain.size(),
      nullptr, 0, nullptr, bytes_of(nonce_for(use, count)), bytes_of(key_));
  return sealed;
}

std::optional<std::string> Seal::open(Use use, std::uint64_t count, std::string_view sealed) const {
  if (sealed.size() < kMacBytes) return std::nullopt;
  std::string plain(sealed.size() - kMacBytes, 0);
  const int failure = crypto_aead_chacha20poly1305_ietf_decrypt(
      reinterpret_cast<unsigned char*>(plain.data()), nullptr, nullptr, bytes_of(sealed),
      sealed.size(), nullptr, 0, bytes_of(nonce_for(use, count)), bytes_of(key_));
  return failure == 0 ? std::optional(std::move(plain)) : std::nullopt;
}

}  // namespace weft::follow
