#pragma once

#include <map>
#include <optional>
#include <vector>

#include "weft/fabric/inventory.hpp"
#include "weft/sm/keys/key_scheme.hpp"
#include "weft/sm/settings.hpp"
#include "weft/state/journal.hpp"

namespace weft::sm {

/// The M_Keys that ports may have. Every scheme is stored before a port is given its key, and the
/// former ones are tried on ports that ignore the present one, so a crash locks nobody out.
///
/// The survey and the first stage of writes note in the inventory which key each port answers to.
/// Other SMPs to a known port take it from there; see discover::agent_of().
class KeyRing {
 public:
  /// The place of a scheme in schemes(). One more stands for the keys that were imported by GUID.
  using Rank = std::size_t;

  /// It blocks.
  static Result<KeyRing> open(state::Journal& journal, const Settings& settings);

  /// The one that the options give, then the former ones, latest first.
  std::span<const KeyScheme> schemes() const { return schemes_; }
  const KeyScheme& present() const { return schemes_.front(); }
  /// Everyone knows the scheme that gives no keys.
  std::optional<KeyScheme> find(KeyFingerprint fingerprint) const;

  /// Whether the keys of each port are derived only from what was once the key of all.
  bool was_secret_shown() const;
  bool has_former_keys() const { return schemes_.size() > 1 || !imported_.empty(); }
  bool is_per_port(Rank rank) const {
    return rank < schemes_.size() ? schemes_[rank].is_per_port : !imported_.empty();
  }
  /// Whether choosing a port's key may take its GUID.
  bool needs_guids() const;

  /// Those that a port may have, beginning with that of `first`. Without a GUID, those that all
  /// ports share. None of them is 0.
  std::vector<Secret> keys_of(Guid port, Rank first = 0) const;
  std::optional<Rank> rank_of(Guid port, Secret key) const;

  /// Whether a surveyed endport shows, or hides, a key that is not in the ring.
  bool is_foreign(const fabric::PortRecord& endport) const;

 private:
  Result<void> load_schemes(state::Journal& journal, std::span<const Secret> imported);
  Result<void> load_imported(state::Journal& journal, const std::map<Guid, Secret>& latest);
  Secret key_at(Rank rank, Guid port) const;

  std::vector<KeyScheme> schemes_;
  std::map<Guid, Secret> imported_;
};

}  // namespace weft::sm
