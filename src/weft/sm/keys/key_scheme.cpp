#include "weft/sm/keys/key_scheme.hpp"

#include <sodium.h>

#include <algorithm>
#include <array>

#include "weft/base/text.hpp"

namespace weft::sm {
namespace {

constexpr std::uint8_t kLevelThatHidesGuids = 2;

// Managers of different versions must agree on all that goes into derive(); see docs/keys.md.
using Purpose = std::array<char, crypto_kdf_CONTEXTBYTES + 1>;
constexpr Purpose kForPortKeys{"weftmkey"};
constexpr Purpose kForFingerprints{"weftname"};

std::uint64_t derive(const KeyScheme& scheme, const Purpose& purpose, std::uint64_t number) {
  [[maybe_unused]] static const int started = sodium_init();
  std::array<std::uint8_t, crypto_kdf_KEYBYTES> root{};
  wire::write_field<Secret>(root.data(), 0, 64, scheme.secret);
  wire::write_field<Secret>(root.data(), 64, 64, scheme.seed);
  std::array<std::uint8_t, crypto_kdf_BYTES_MIN> derived{};
  crypto_kdf_derive_from_key(derived.data(), derived.size(), number, purpose.data(), root.data());
  return wire::read_field<std::uint64_t>(derived.data(), 0, 64);
}

/// NVIDIA's manager reads all ones as a request for a random seed, which no standby would share.
bool is_private(Secret key) { return key && !is_well_known(key) && ~key.value != 0; }

}  // namespace

KeyScheme KeyScheme::of(const policy::StartOptions& options) {
  return {options.m_key, options.m_key_per_port ? options.key_seed : Secret(),
          options.m_key_per_port};
}

Secret KeyScheme::key_of(Guid port) const {
  if (!is_per_port) return secret;
  return Secret(std::max<std::uint64_t>(derive(*this, kForPortKeys, port.value), 1));
}

KeyFingerprint KeyScheme::fingerprint() const {
  const std::uint64_t derived = derive(*this, kForFingerprints, is_per_port ? 1 : 0);
  return std::max(static_cast<KeyFingerprint>(derived), KeyFingerprint{1});
}

Result<void> check_key_options(const policy::StartOptions& options) {
  if (!options.m_key_per_port || is_private(options.m_key) || is_private(options.key_seed))
    return {};
  return fail(
      "m_key_per_port needs a secret to derive the keys from. Set m_key or key_mgr_seed to 0x and "
      "16 random hexadecimal digits, the same for all managers.");
}

std::uint8_t protection_level(const policy::StartOptions& options, const KeyScheme& scheme) {
  if (!scheme.has_keys()) return 0;
  return std::max(options.m_key_protect_bits,
                  scheme.is_per_port ? kLevelThatHidesGuids : std::uint8_t{});
}

void PortKeys::protect(wire::PortInfo& info, Guid port) const {
  const Secret key = scheme.key_of(port);
  const bool is_hidden = info.m_key() == key && info.m_key_protect_bits() >= kLevelThatHidesGuids;
  const bool must_wait = scheme.is_per_port && !is_cabling_stored && !is_hidden;
  info.set_m_key(key);
  info.set_m_key_protect_bits(must_wait ? kLevelThatHidesGuids - 1 : protection_level);
}

}  // namespace weft::sm
