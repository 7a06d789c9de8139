#include "weft/state/digest.hpp"

#include <sodium.h>

namespace weft::state {
namespace {

void start_sodium() { [[maybe_unused]] static const int started = sodium_init(); }

}  // namespace

std::string digest_of(std::string_view bytes) {
  start_sodium();
  std::string digest(kDigestBytes, 0);
  crypto_generichash(reinterpret_cast<unsigned char*>(digest.data()), digest.size(),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr,
                     0);
  return digest;
}

std::string random_bytes(std::size_t count) {
  start_sodium();
  std::string bytes(count, 0);
  randombytes_buf(bytes.data(), bytes.size());
  return bytes;
}

bool are_same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && sodium_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace weft::state
