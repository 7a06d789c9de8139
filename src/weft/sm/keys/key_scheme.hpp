#pragma once

#include <cstdint>

#include "weft/policy/options.hpp"
#include "weft/wire/port_info.hpp"

namespace weft::sm {

/// Tells managers whether they have the same scheme, without showing it. Never 0.
using KeyFingerprint = std::uint32_t;

/// A rule that gives each port its M_Key: none, one for all, or one for each port GUID.
struct KeyScheme {
  static KeyScheme of(const policy::StartOptions& options);

  Secret secret;
  Secret seed;  // more of the secret, if there is a key for each port
  bool is_per_port = false;

  bool has_keys() const { return secret || is_per_port; }
  Secret key_of(Guid port) const;
  KeyFingerprint fingerprint() const;

  friend bool operator==(const KeyScheme&, const KeyScheme&) = default;
};

/// Fails if the options ask for keys that anyone could work out.
Result<void> check_key_options(const policy::StartOptions& options);

/// The protection level that the options mean.
std::uint8_t protection_level(const policy::StartOptions& options, const KeyScheme& scheme);

/// What a plan gives to ports.
struct PortKeys {
  KeyScheme scheme;
  std::uint8_t protection_level = 0;
  /// At level 2 a port withholds the GUID that its key is derived from. So it stays at level 1
  /// until the cabling is on disk.
  bool is_cabling_stored = true;

  /// `info` is what the port has.
  void protect(wire::PortInfo& info, Guid port) const;
};

}  // namespace weft::sm
