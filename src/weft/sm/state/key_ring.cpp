#include "weft/sm/state/key_ring.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

constexpr std::string_view kSchemeKind = "M_Key";
constexpr std::string_view kImportedKeyKind = "imported M_Key";
// A node that does not answer costs a timeout for each.
constexpr std::size_t kMostFormerSchemes = 8;

}  // namespace

Result<KeyRing> KeyRing::open(state::Journal& journal, const Settings& settings) {
  KeyRing ring;
  ring.schemes_ = {KeyScheme::of(settings)};
  return check_key_options(settings)
      .and_then([&] { return ring.load_schemes(journal, settings.imported.shared_keys); })
      .and_then([&] { return ring.load_imported(journal, settings.imported.port_keys); })
      .and_then([&] { return journal.flush(); })
      .map([&] { return std::move(ring); });
}

// Only a scheme with a key for each port has a value, which is its seed.
Result<void> KeyRing::load_schemes(state::Journal& journal, std::span<const Secret> imported) {
  const auto add = [this](const KeyScheme& scheme) {
    if (scheme.has_keys() && schemes_.size() <= kMostFormerSchemes &&
        std::ranges::count(schemes_, scheme) == 0)
      schemes_.push_back(scheme);
  };
  auto read = journal.read(kSchemeKind, [&](const state::Record& each) {
    std::string_view seed = each.value;
    const bool is_per_port = seed.size() == sizeof(Secret);
    add({Secret(each.key[1]), Secret(is_per_port ? state::take_number(seed) : 0), is_per_port});
    return seed.empty();
  });
  if (!read) return read;
  for (const Secret key : imported) add({key});
  state::Records records;
  for (const KeyScheme& scheme : schemes_) {
    if (!scheme.has_keys()) continue;
    records.push_back({{records.size(), scheme.secret.value}});
    if (scheme.is_per_port) state::append_number(records.back().value, scheme.seed.value);
  }
  journal.stage(kSchemeKind, std::move(records));
  return {};
}

Result<void> KeyRing::load_imported(state::Journal& journal, const std::map<Guid, Secret>& latest) {
  imported_ = latest;
  auto read = journal.read(kImportedKeyKind, [this](const state::Record& each) {
    imported_.emplace(each.key[0], each.key[1]);
    return each.value.empty();
  });
  if (!read) return read;
  state::Records records;
  for (const auto& [port, key] : imported_) records.push_back({{port.value, key.value}});
  journal.stage(kImportedKeyKind, std::move(records));
  return {};
}

std::optional<KeyScheme> KeyRing::find(KeyFingerprint fingerprint) const {
  const auto found = std::ranges::find(schemes_, fingerprint, &KeyScheme::fingerprint);
  if (found != schemes_.end()) return *found;
  return fingerprint == KeyScheme().fingerprint() ? std::optional(KeyScheme()) : std::nullopt;
}

bool KeyRing::was_secret_shown() const {
  return present().is_per_port && !present().seed &&
         std::ranges::count(schemes_, KeyScheme{present().secret}) != 0;
}

bool KeyRing::needs_guids() const {
  return !imported_.empty() || std::ranges::any_of(schemes_, &KeyScheme::is_per_port);
}

Secret KeyRing::key_at(Rank rank, Guid port) const {
  if (is_per_port(rank) && !port) return {};
  if (rank < schemes_.size()) return schemes_[rank].key_of(port);
  const auto found = imported_.find(port);
  return found != imported_.end() ? found->second : Secret();
}

std::vector<Secret> KeyRing::keys_of(Guid port, Rank first) const {
  std::vector<Secret> keys;
  const auto add = [&](Secret key) {
    if (key && std::ranges::count(keys, key) == 0) keys.push_back(key);
  };
  add(key_at(first, port));
  for (Rank rank = 0; rank <= schemes_.size(); ++rank) {
    if (rank != first) add(key_at(rank, port));
  }
  return keys;
}

std::optional<KeyRing::Rank> KeyRing::rank_of(Guid port, Secret key) const {
  for (Rank rank = 0; key && rank <= schemes_.size(); ++rank) {
    if (key_at(rank, port) == key) return rank;
  }
  return std::nullopt;
}

bool KeyRing::is_foreign(const fabric::PortRecord& endport) const {
  const Secret shown = endport.info.m_key();
  return shown ? !rank_of(endport.guid, shown) : endport.info.m_key_protect_bits() == 1;
}

}  // namespace weft::sm
