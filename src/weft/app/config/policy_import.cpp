#include "weft/app/config/policy_import.hpp"

#include <cstdlib>
#include <map>
#include <set>

#include "weft/app/config/policy_files.hpp"
#include "weft/policy/guid_files.hpp"
#include "weft/policy/syntax.hpp"
#include "weft/sm/state/lid_ledger.hpp"

namespace weft::app {
namespace {

constexpr std::size_t kMostImportedKeys = 8;

Result<void> import_lids(const std::string& path, state::Store& store, Log& log) {
  if (is_absent(path)) return {};
  state::Journal journal(store);
  sm::LidLedger ledger;
  if (auto loaded = ledger.load(journal); !loaded || !ledger.known().empty()) return loaded;
  auto lines = LineReader::open(path, policy::kMaxFileBytes);
  if (!lines) return fail(lines);
  const auto listed = policy::read_guid_to_lid(*lines);
  if (!listed) return fail(listed);

  // Of two ports that claim one LID, the one that is running keeps it anyway.
  for (const auto& [guid, lid] : std::map<Guid, Lid>(listed->begin(), listed->end()))
    ledger.record(guid, lid);
  if (!ledger.stage(journal)) return {};
  return journal.flush().map(
      [&] { log.info("Imported {} from {}.", count_of(ledger.known().size(), "LID"), path); });
}

Result<void> import_m_keys(const std::string& path, const policy::Options& options,
                           sm::Settings& settings) {
  if (!options.m_key_lookup || is_absent(path)) return {};
  auto lines = LineReader::open(path, policy::kMaxFileBytes);
  if (!lines) return fail(lines);
  const auto listed = policy::read_guid_to_m_key(*lines);
  if (!listed) return fail(listed);

  std::set<Secret> keys;
  for (const auto& [guid, key] : *listed) {
    if (key) keys.insert(key);
  }
  if (!keys.empty() && !options.names_m_key) {
    return fail(
        "{} says that ports have an M_Key, but no option sets one. Set m_key in "
        "opensm.conf; \"m_key 0\" removes the protection.",
        path);
  }
  if (keys.size() > kMostImportedKeys) {
    return fail(
        "{} holds {} different M_Keys, and weft can replace {}. Have the old manager give "
        "all ports one key first.",
        path, keys.size(), kMostImportedKeys);
  }
  settings.imported_m_keys.assign(keys.begin(), keys.end());
  return {};
}

}  // namespace

std::string opensm_cache_folder(bool simulated) {
  const char* named = std::getenv("OSM_CACHE_DIR");
  if (named != nullptr && *named != 0) return named;
  return simulated ? "" : "/var/cache/opensm";
}

Result<void> import_opensm_cache(const std::string& folder, const policy::Options& options,
                                 state::Store& store, sm::Settings& settings, Log& log) {
  return import_m_keys(folder + "/guid2mkey", options, settings).and_then([&] {
    return import_lids(folder + "/guid2lid", store, log);
  });
}

}  // namespace weft::app
