#pragma once

#include <functional>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/policy/options.hpp"

namespace weft::sm {

struct Plan;
struct PlanInput;

/// What a manager is started with.
struct Settings : policy::StartOptions {
  std::vector<Secret> imported_m_keys;  // which another manager has given to ports

  /// If set, the tables to use in place of weft's own, as long as the verifier passes them.
  /// It is called in the background.
  std::function<Result<ForwardingTables>(const Topology&)> given_tables;

  /// For tests: gets each plan that has followed the previous one, on the thread that made it.
  std::function<void(const PlanInput&, const Plan&)> on_followed;
};

}  // namespace weft::sm
