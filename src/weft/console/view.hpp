#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "weft/console/load_history.hpp"
#include "weft/console/tenants/host_finder.hpp"
#include "weft/diag/census.hpp"
#include "weft/diag/explanation.hpp"
#include "weft/diag/findings.hpp"
#include "weft/diag/guests.hpp"
#include "weft/follow/party.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/orders/orders.hpp"
#include "weft/sa/core/counters.hpp"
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

/// Of durations in seconds, as Prometheus has it.
struct Histogram {
  static constexpr std::array kBounds{0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0};

  std::array<std::uint64_t, kBounds.size()> up_to{};  // how many are at or below each bound
  std::uint64_t count = 0;
  double sum = 0;

  void add(double value);
};

/// The manager's work since it started.
struct Totals {
  std::uint64_t sweeps = 0;
  std::uint64_t traps = 0;
  std::uint64_t rejected_repairs = 0;
  mad::SmpCounters smps;
  sa::Counters sa;
  /// Of the sweeps that wrote something.
  Histogram repair_times;
  Histogram full_sweep_times;
};

/// How the site's files differ from what is in force, as of the last reload.
struct ReloadState {
  std::vector<std::string> awaiting_restart;  // names of options
  std::string failure;
};

/// A running manager or monitor at one moment. It is immutable, so any thread may read it, and
/// cheap to copy.
struct View {
  using Findings = std::vector<diag::Finding>;
  /// More than this many findings are counted, but not listed.
  static constexpr std::size_t kMostListed = 1000;

  wire::SmState state = wire::SmState::discovering;
  /// The routes and P_Keys were read from the devices: by a monitor, or for a standby's page.
  bool is_watched = false;
  double started = 0;  // seconds since 1970
  TimePoint now;
  std::vector<ManagerEntry> managers;  // this one first, if it is one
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
  std::shared_ptr<const LoadHistory> load_history = std::make_shared<const LoadHistory>();

  // These are null until the fabric has been programmed as master, or has been read.
  std::shared_ptr<const fabric::Subnet> subnet;
  std::shared_ptr<const sm::Plan> plan;                // only a master has one
  std::shared_ptr<const std::vector<bool>> reachable;  // by node, with a LID
  std::shared_ptr<const policy::PortPolicy> policy;
  /// The same applied to the chart, so that it also covers the hosts that are down.
  std::shared_ptr<const policy::PortPolicy> charted_policy;
  std::shared_ptr<const fabric::VirtualAdapters> virtual_adapters = fabric::no_virtual_adapters();

  bool is_monitor() const { return is_watched && state != wire::SmState::standby; }
  /// "master", "standby", "watching" and so on.
  std::string_view role() const;
  /// A monitor's routes may be out of date meanwhile.
  bool is_reading_routes = false;

  bool is_healthy() const;
  /// There must be a subnet.
  diag::KnownFabric known_fabric() const { return {*chart, *subnet, *policy, is_watched}; }
  std::span<const diag::Finding> listed_findings() const;

  /// Null if the port has never been read.
  const diag::PortCounters* counters_of(PortRef port) const;
  diag::PortCounters::Rates rates_of(PortRef port) const;
  std::uint64_t recent_errors_of(PortRef port) const;
  /// By the counters at both its ends, as seen from this one.
  diag::PortCounters::Rates rates_of_cable(PortRef end) const;
  std::span<const PKey> p_keys(const policy::Party& party) const;
  std::vector<policy::Party> guests_of(PortRef port) const {
    return diag::list_guests(chart->topology, *virtual_adapters, port);
  }
  tsl::robin_map<Guid, policy::Party> index_guests() const {
    return diag::index_guests(chart->topology, *virtual_adapters);
  }
  /// The findings whose place is either end of a port's cable.
  std::vector<const diag::Finding*> findings_on(PortRef port) const;

  /// For an answer that a slow client may hold on to: without the forwarding tables.
  std::shared_ptr<const View> without_routes() const;
};

/// A standby's own view, with the fabric as it has read that.
View with_fabric(const View& standby, const View& watched);

}  // namespace weft::console
