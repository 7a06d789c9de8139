#include "weft/app/config/policy_import.hpp"

#include <cstdlib>
#include <map>

#include "weft/app/config/key_import.hpp"
#include "weft/app/config/policy_files.hpp"
#include "weft/policy/guid_files.hpp"
#include "weft/policy/syntax.hpp"
#include "weft/sm/state/lid_ledger.hpp"

namespace weft::app {
namespace {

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

}  // namespace

std::string opensm_cache_folder(bool simulated) {
  const char* named = std::getenv("OSM_CACHE_DIR");
  if (named != nullptr && *named != 0) return named;
  return simulated ? "" : "/var/cache/opensm";
}

Result<void> import_opensm_cache(const std::string& folder, const policy::Options& options,
                                 state::Store& store, sm::Settings& settings, Log& log) {
  return import_m_keys(folder, options).and_then([&](sm::ImportedKeys keys) {
    settings.imported = std::move(keys);
    return import_lids(folder + "/guid2lid", store, log);
  });
}

}  // namespace weft::app
