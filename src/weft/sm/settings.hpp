#pragma once

#include <functional>
#include <map>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/neighbors.hpp"
#include "weft/policy/options.hpp"

namespace weft::sm {

struct Plan;
struct PlanInput;

/// The M_Keys that another manager has given to ports, and the cabling that it saw.
struct ImportedKeys {
  std::vector<Secret> shared_keys;
  std::map<Guid, Secret> port_keys;
  fabric::Neighbors neighbors;
};

/// What a manager is started with.
struct Settings : policy::StartOptions {
  ImportedKeys imported;

  /// If set, the tables to use in place of weft's own, as long as the verifier passes them.
  /// It is called in the background.
  std::function<Result<ForwardingTables>(const Topology&)> given_tables;

  /// For tests: gets each plan that has followed the previous one, on the thread that made it.
  std::function<void(const PlanInput&, const Plan&)> on_followed;
};

}  // namespace weft::sm
