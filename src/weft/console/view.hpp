#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "weft/console/tenants/host_finder.hpp"
#include "weft/diag/census.hpp"
#include "weft/diag/findings.hpp"
#include "weft/follow/party.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/orders/orders.hpp"
#include "weft/sm/plan/plan.hpp"
#include "weft/wire/sm_info.hpp"

namespace weft::console {

struct ManagerEntry {
  Guid port_guid;
  std::string name;
  std::uint8_t priority = 0;
  wire::SmState state{};
  bool is_self = false;
  bool is_trusted = true;                // to be handed the fabric
  std::optional<follow::Fellow> fellow;  // unless it neither leads nor follows

  friend bool operator==(const ManagerEntry&, const ManagerEntry&) = default;
};

/// The manager's work since it started.
struct Totals {
  std::uint64_t sweeps = 0;
  std::uint64_t traps = 0;
  std::uint64_t rejected_repairs = 0;
  mad::SmpCounters smps;
};

/// How the site's files differ from what is in force, as of the last reload.
struct ReloadState {
  std::vector<std::string> awaiting_restart;  // names of options
  std::string failure;
};

/// A running manager at one moment. It is immutable, so any thread may read it, and cheap to copy.
struct View {
  using Findings = std::vector<diag::Finding>;
  /// More than this many findings are counted, but not listed.
  static constexpr std::size_t kMostListed = 1000;

  wire::SmState state = wire::SmState::discovering;
  double started = 0;                  // seconds since 1970
  std::vector<ManagerEntry> managers;  // this one first
  std::set<Place> drained;
  std::shared_ptr<const orders::Orders> orders = std::make_shared<const orders::Orders>();
  /// What any master is to program: the files, and the same with the run-time partitions.
  std::shared_ptr<const policy::Policy> files = std::make_shared<const policy::Policy>();
  std::shared_ptr<const policy::Policy> wanted = files;
  Totals totals;
  ReloadState reload;
  std::vector<Fault> faults;  // they are among the findings too
  bool has_sweep_failed = false;

  std::uint64_t topology_version = 0;
  std::shared_ptr<const diag::Chart> chart = std::make_shared<const diag::Chart>();
  std::shared_ptr<const HostFinder> hosts = std::make_shared<const HostFinder>(chart);
  diag::Census census;  // of what is in use
  std::shared_ptr<const diag::Counters> counters = std::make_shared<const diag::Counters>();
  std::shared_ptr<const Findings> findings = std::make_shared<const Findings>();  // worst first

  // These are null unless the manager is master and has programmed the fabric.
  std::shared_ptr<const fabric::Subnet> subnet;
  std::shared_ptr<const sm::Plan> plan;
  std::shared_ptr<const policy::PortPolicy> policy;
  /// The same applied to the chart, so that it also covers the hosts that are down.
  std::shared_ptr<const policy::PortPolicy> charted_policy;

  bool is_healthy() const;
  std::span<const diag::Finding> listed_findings() const;

  /// Null if the port has never been read.
  const diag::PortCounters* counters_of(PortRef port) const;
  diag::PortCounters::Rates rates_of(PortRef port) const;
  std::span<const PKey> p_keys(PortRef port) const;
  /// The findings whose place is either end of a port's cable.
  std::vector<const diag::Finding*> findings_on(PortRef port) const;

  /// For an answer that a slow client may hold on to: without the forwarding tables.
  std::shared_ptr<const View> without_routes() const;
};

}  // namespace weft::console
