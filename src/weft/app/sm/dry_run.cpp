#include "weft/app/sm/dry_run.hpp"

#include "weft/app/process/daemon_log.hpp"
#include "weft/daemon/mandate.hpp"
#include "weft/discover/read_lanes.hpp"
#include "weft/host/local_ports.hpp"
#include "weft/sa/groups/mlids.hpp"
#include "weft/sm/manager.hpp"
#include "weft/sm/tenancy/key_holders.hpp"
#include "weft/sm/tenancy/key_tables.hpp"
#include "weft/store/sqlite_store.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::app {
namespace {

/// Takes the first plan of a manager that does not write, and reads what else the report needs.
class DryRun final : public sm::Observer {
 public:
  DryRun(Connection& connection, const sm::Settings& settings)
      : connection_(connection), rehearsal_{.settings = settings} {}

  void on_sweep(const sm::SweepReport& report) override {
    if (report.outcome != sm::SweepReport::Outcome::failed) return;
    refusal_ = std::ranges::find(report.faults, Fault::Topic::plan, &Fault::topic)->line();
    connection_.stop();
  }

  void take(sm::Manager& manager, const discover::Snapshot& snapshot, const sm::TableState& tables,
            const sm::Plan& plan, const sm::Transition& transition) {
    rehearsal_ = {rehearsal_.settings, snapshot, tables, plan, transition.paused_entries()};
    for (const Fault& fault : manager.open_faults()) rehearsal_.faults.push_back(fault.line());
    rehearsal_.faults.insert(rehearsal_.faults.end(), plan.cuts.begin(), plan.cuts.end());
    check_groups();
    courier_.emplace(manager.smp_client());
    const auto endports = rehearsal_.snapshot.topology.endports();
    courier_->for_each(endports.size(),
                       [this, endports](std::size_t i) { read_endport(endports[i]); });
    courier_->then([this] { read_lanes(); });
  }

  /// One service may run them all, and stopping it would leave their subnets without a manager.
  void warn_of_other_subnets(Log& log) const {
    if (!refusal_.empty()) return;
    const Topology& topology = rehearsal_.snapshot.topology;
    for (const host::LocalPort& port : host::list_local_ports()) {
      const Guid guid = port.status.gid.guid;
      const auto is_it = [&](PortRef endport) { return topology.port(endport).guid == guid; };
      if (!port.has_manager || std::ranges::any_of(topology.endports(), is_it)) continue;
      log.warning("{} of this machine runs a manager for another subnet, which needs weft@{}.",
                  to_string(port), guid);
    }
  }

  Outcome print(const policy::Losses& losses, bool as_json) const {
    if (!refusal_.empty()) return fail("{}", refusal_);
    return print_changes(describe_rehearsal(rehearsal_, losses), rehearsal_.faults.empty(),
                         as_json);
  }

 private:
  void check_groups() {
    const std::size_t groups = rehearsal_.plan.policy->groups().size();
    const std::size_t room = sa::mlid_capacity(rehearsal_.snapshot.inventory);
    if (groups <= room) return;
    rehearsal_.faults.push_back(
        fmt::format("There is no room for {} of the partition file: the switches hold {}.",
                    count_of(groups - room, "group"), count_of(room, "multicast LID")));
  }

  void read_endport(PortRef endport) {
    Inventory& inventory = rehearsal_.snapshot.inventory;
    if (!inventory.answers(endport)) return;
    if (inventory.port(endport).info.has(wire::capability::kIsSm)) {
      courier_->get<wire::SmInfo>(
          discover::agent_of(inventory, endport), 0, [=, this](const auto& reply) {
            rehearsal_.managers[endport] = reply ? std::optional(*reply) : std::nullopt;
          });
    }
    if (!rehearsal_.plan.manages(endport) || !inventory.port(endport).p_keys.empty() ||
        sm::key_holder(rehearsal_.plan, inventory, endport).capacity == 0)
      return;
    sm::read_key_table(*courier_, inventory, endport, [=, this](const mad::Failure& failure) {
      rehearsal_.faults.push_back(fmt::format("The P_Key table of {} cannot be read: {}.",
                                              rehearsal_.snapshot.topology.name(endport),
                                              to_string(failure)));
    });
  }

  void read_lanes() {
    const auto finish = [this](fabric::LaneMap lanes) {
      rehearsal_.lanes = std::move(lanes);
      refusal_.clear();
      connection_.stop();
    };
    const Topology& topology = rehearsal_.snapshot.topology;
    if (!verify::verify_routes(topology, rehearsal_.tables.arranged_for(topology)).any_credit_loop)
      return finish({});
    discover::read_lane_tables(*courier_, rehearsal_.snapshot, finish);
  }

  Connection& connection_;
  Rehearsal rehearsal_;
  std::string refusal_ = "the fabric was not read to its end";
  std::optional<discover::Courier> courier_;
};

}  // namespace

Outcome run_dry_run(const SmOptions& options, const Site& site) {
  const auto store = store::open_memory_store(options.state_dir);
  if (!store) return fail(store);
  DaemonLog log;
  const auto settings = site.settings(**store, log);
  if (!settings) return fail(settings);
  const auto opened = Connection::open(options.connection, Pace::one_shot);
  if (!opened) return fail(opened);
  Connection& connection = **opened;

  // The report says all that the manager would log.
  UnheardLog unheard;
  fabric::FaultLog faults(unheard);
  state::WriteBehind storage(**store, connection.scheduler(), faults);
  const auto mandate =
      daemon::Mandate::open({connection.port(), connection.scheduler(), storage, log, faults},
                            {site.files(), site.reader(), wall_clock});
  if (!mandate) return fail(mandate);
  DryRun run(connection, *settings);
  Result<std::unique_ptr<sm::Manager>> manager;
  manager = sm::Manager::start(
      {connection.port(), connection.scheduler(), storage, unheard, faults}, *settings,
      (*mandate)->policy(), [&](const auto&... rehearsed) { run.take(**manager, rehearsed...); });
  if (!manager) return fail(manager);
  (*manager)->set_drained((*mandate)->orders()->drained);
  (*manager)->add_observer(run);
  log.info("Dry run: reading the fabric through {}, and changing nothing.", connection.port_name());
  connection.run();
  if (!connection.simulated_network()) run.warn_of_other_subnets(log);
  return run.print(site.files().losses, options.json);
}

}  // namespace weft::app
