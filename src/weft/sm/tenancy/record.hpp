#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "weft/sm/election/partition_digest.hpp"
#include "weft/sm/tenancy/key_history.hpp"
#include "weft/state/journal.hpp"

namespace weft::sm {

/// A port that was found in other partitions than the files give it.
struct KeptPort {
  policy::PortKind kind{};
  std::vector<policy::Grant> grants;  // that give it what it had
  std::string name;                   // not stored
  /// The port was not running, and these grants only take away what the files may give it in error.
  /// Such an entry is not stored, but worked out again at each start.
  bool is_withheld = false;
};

using KeptPorts = std::map<Guid, KeptPort>;

/// What the last master said of its partitions, and what this manager's files gave at that time.
struct HeardDigest {
  PartitionDigest of_master;
  PartitionDigest of_files;
  /// The ports that were found running, and are kept, have accounted for all the difference.
  bool is_explained = false;

  friend bool operator==(const HeardDigest&, const HeardDigest&) = default;
};

/// What a manager remembers of the fabric's partitions. It is cheap to copy and to compare.
struct TenancyRecord {
  bool has_looked = false;        // at the keys of a fabric, ever
  bool has_seen_tenants = false;  // while it had no partition file
  bool has_kept_tenants_apart = false;
  std::shared_ptr<const KeptPorts> kept = std::make_shared<const KeptPorts>();
  KeyHistory history;
  std::optional<HeardDigest> heard;

  friend bool operator==(const TenancyRecord&, const TenancyRecord&) = default;
};

Result<void> load_tenancy(state::Journal& journal, TenancyRecord& record);
void stage_tenancy(state::Journal& journal, const TenancyRecord& record);

}  // namespace weft::sm
