#pragma once

#include "weft/policy/options.hpp"
#include "weft/policy/partitions.hpp"
#include "weft/policy/qos_rules.hpp"

namespace weft::policy {

/// What a site's files ask for, parsed and checked. Share it as shared_ptr<const Policy>.
/// The default value is that of a site with no files.
struct Policy {
  Options options;
  Partitions partitions = open_partitions();
  QosRules qos;  // empty unless options.qos

  friend bool operator==(const Policy&, const Policy&) = default;
};

}  // namespace weft::policy
