#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "weft/sm/key_history.hpp"
#include "weft/sm/store.hpp"

namespace weft::sm {

/// A port that was found in other partitions than the files give it.
struct KeptPort {
  policy::PortKind kind{};
  std::vector<policy::Grant> grants;  // that give it what it had
  std::string name;                   // not stored
  /// It was not found so: it was down, and is kept from meeting a port that was. Not stored.
  bool is_withheld = false;
};

using KeptPorts = std::map<Guid, KeptPort>;

/// What a manager remembers of the fabric's partitions. It is cheap to copy and to compare.
struct TenancyRecord {
  bool has_looked = false;        // at the keys of a fabric, ever
  bool has_seen_tenants = false;  // while it had no partition file
  bool has_kept_tenants_apart = false;
  std::shared_ptr<const KeptPorts> kept = std::make_shared<const KeptPorts>();
  KeyHistory history;

  friend bool operator==(const TenancyRecord&, const TenancyRecord&) = default;
};

Result<TenancyRecord> load_tenancy(Store& store);
Result<void> save_tenancy(Store& store, const TenancyRecord& record);

}  // namespace weft::sm
