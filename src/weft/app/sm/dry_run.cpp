#include "weft/app/sm/dry_run.hpp"

#include <algorithm>
#include <optional>

#include "weft/app/process/daemon_log.hpp"
#include "weft/app/sm/dry_run_report.hpp"
#include "weft/daemon/policy_keeper.hpp"
#include "weft/discover/read_lanes.hpp"
#include "weft/sa/groups/mlids.hpp"
#include "weft/sm/apply/m_keys.hpp"
#include "weft/sm/apply/switches.hpp"
#include "weft/sm/state/archivist.hpp"
#include "weft/sm/tenancy/found_keys.hpp"
#include "weft/sm/tenancy/key_holders.hpp"
#include "weft/sm/tenancy/key_tables.hpp"
#include "weft/sm/tenancy/tenancy.hpp"
#include "weft/store/sqlite_store.hpp"
#include "weft/store/state_copy.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::app {
namespace {

/// The steps of a manager's first sweep, up to where it would begin to write.
class DryRun {
 public:
  DryRun(Connection& connection, mad::SmpClient& client, sm::Tenancy& tenancy,
         sm::Archivist& archivist, Rehearsal& rehearsal)
      : connection_(connection),
        client_(client),
        tenancy_(tenancy),
        archivist_(archivist),
        rehearsal_(rehearsal),
        inventory_(rehearsal.snapshot.inventory),
        courier_(client, rehearsal.settings.m_key) {}

  Result<void> run() {
    const discover::Survey survey(client_, rehearsal_.settings.all_m_keys(), nullptr, {},
                                  [&](Result<fabric::Inventory> found) {
                                    if (!found) return finish(fail(found));
                                    read_tables(discover::assemble_snapshot(std::move(*found)));
                                  });
    connection_.run();
    return outcome_;
  }

 private:
  void note(const fabric::Fault& fault) { rehearsal_.faults.push_back(fault.text); }

  void finish(Result<void> outcome) {
    outcome_ = std::move(outcome);
    connection_.stop();
  }

  void read_tables(discover::Snapshot found) {
    discover::Snapshot& snapshot = rehearsal_.snapshot = std::move(found);
    if (inventory_.local.number != 0 && !snapshot.topology.port(inventory_.local).peer) {
      return finish(fail("{}", snapshot.faults.empty()
                                   ? "the local port has no link. Check its cable, or use -g."
                                   : snapshot.faults.front().text));
    }
    for (const fabric::Fault& fault : snapshot.faults) note(fault);
    for (const auto& fault : sm::foreign_m_key_faults(snapshot, rehearsal_.settings)) note(fault);
    rehearsal_.tables.reconcile(snapshot);
    sm::read_unknown_blocks(courier_, snapshot, rehearsal_.tables, {},
                            [this](fabric::NodeIndex node, const mad::Failure& failure) {
                              std::string text = fmt::format(
                                  "The forwarding table of {} cannot be read: {}.",
                                  rehearsal_.snapshot.topology.name(node), to_string(failure));
                              if (std::ranges::count(rehearsal_.faults, text) == 0)
                                note({std::move(text)});
                            });
    for (const fabric::PortRef endport : snapshot.topology.endports()) ask_manager(endport);
    std::vector<fabric::PortRef> running = sm::read_unknown_keys(
        courier_, rehearsal_.snapshot, {}, [](fabric::PortRef, const mad::Failure&) {});
    courier_.then([this, running = std::move(running)] { plan(running); });
  }

  // As for a start after the present master has been stopped.
  void plan(std::span<const fabric::PortRef> running) {
    tenancy_.inspect(rehearsal_.snapshot, running,
                     sm::own_lid(rehearsal_.snapshot, archivist_.lids()), {.is_master = true});
    if (tenancy_.lacks_partition_file()) return refuse(sm::kLacksPartitionFile);
    for (const fabric::Fault& fault : tenancy_.faults(true)) note(fault);

    auto plan = sm::make_plan({rehearsal_.snapshot,
                               rehearsal_.settings,
                               tenancy_.policy(),
                               {.avoided = archivist_.stored().drained},
                               archivist_.lids(),
                               archivist_.cables(),
                               tenancy_.record().history,
                               rehearsal_.tables});
    if (!plan) return refuse(plan.error().message);
    rehearsal_.plan = std::move(*plan);
    for (const fabric::Fault& fault : rehearsal_.plan.faults) note(fault);
    for (const std::string& cut : rehearsal_.plan.cuts) note({cut});
    check_groups();
    read_ports();
  }

  void refuse(std::string_view why) { finish(fail("weft could not manage this subnet: {}", why)); }

  void check_groups() {
    const std::size_t groups = rehearsal_.plan.policy->groups().size();
    const std::size_t room = sa::mlid_capacity(inventory_);
    if (groups <= room) return;
    note({fmt::format("There is no room for {} of the partition file: the switches hold {}.",
                      count_of(groups - room, "group"), count_of(room, "multicast LID"))});
  }

  void read_ports() {
    courier_.for_each(inventory_.nodes.size(), [this](std::size_t node) {
      for (std::size_t number = 0; number < inventory_.nodes[node].ports.size(); ++number) {
        const fabric::PortRef ref{static_cast<fabric::NodeIndex>(node),
                                  static_cast<PortNumber>(number)};
        if (!rehearsal_.plan.manages(ref) || !inventory_.answers(ref)) continue;
        read_keys(ref);
      }
    });
    courier_.then([this] { read_lanes(); });
  }

  void read_lanes() {
    const fabric::Topology& topology = rehearsal_.snapshot.topology;
    const fabric::ForwardingTables present = rehearsal_.tables.arranged_for(topology);
    if (!verify::verify_routes(topology, present).any_credit_loop) return finish({});
    discover::read_lane_tables(courier_, rehearsal_.snapshot, [this](fabric::LaneMap lanes) {
      rehearsal_.lanes = std::move(lanes);
      finish({});
    });
  }

  void read_keys(fabric::PortRef ref) {
    if (!inventory_.port(ref).p_keys.empty() ||
        sm::key_holder(rehearsal_.plan, inventory_, ref).capacity == 0)
      return;
    sm::read_key_table(courier_, inventory_, ref, [this, ref](const mad::Failure& failure) {
      note({fmt::format("The P_Key table of {} cannot be read: {}.",
                        rehearsal_.snapshot.topology.name(ref), to_string(failure))});
    });
  }

  void ask_manager(fabric::PortRef endport) {
    if (!inventory_.port(endport).info.has(wire::capability::kIsSm) || !inventory_.answers(endport))
      return;
    courier_.get<wire::SmInfo>(
        discover::agent_of(inventory_, endport), 0, [=, this](const auto& reply) {
          rehearsal_.managers[endport] = reply ? std::optional(*reply) : std::nullopt;
        });
  }

  Connection& connection_;
  mad::SmpClient& client_;
  sm::Tenancy& tenancy_;
  sm::Archivist& archivist_;
  Rehearsal& rehearsal_;
  fabric::Inventory& inventory_;
  discover::Courier courier_;
  Result<void> outcome_ = fail("the fabric was not read to its end");
};

}  // namespace

Outcome run_dry_run(const SmOptions& options, const Site& site, const std::string& state_folder) {
  const auto state =
      state_folder.empty() ? store::open_memory_store() : store::open_copy_of_store(state_folder);
  if (!state) return fail(state);
  DaemonLog log;
  const auto keeper = daemon::PolicyKeeper::open(site.files(), site.reader(), **state, log);
  if (!keeper) return fail(keeper);
  const auto settings = site.settings(**state, log);
  if (!settings) return fail(settings);
  const auto former_m_keys = sm::remember_m_keys(**state, *settings);
  if (!former_m_keys) return fail(former_m_keys);
  const auto archivist = sm::Archivist::open(**state);
  if (!archivist) return fail(archivist);
  sm::Tenancy tenancy((*keeper)->policy(), (*archivist)->stored().tenancy);

  const auto opened = open_connection(options.connection, Pace::one_shot);
  if (!opened) return fail(opened);
  Connection& connection = **opened;
  const auto client =
      mad::SmpClient::open(connection.port(), connection.scheduler(), settings->smps);
  if (!client) return fail(client);
  log.info("Dry run: reading the fabric through {}, and changing nothing.", connection.port_name());

  Rehearsal rehearsal{.settings = *settings};
  rehearsal.settings.former_m_keys = *former_m_keys;
  const Result<void> done = DryRun(connection, **client, tenancy, **archivist, rehearsal).run();
  if (!done) return fail(done);
  return print_changes(describe_rehearsal(rehearsal), rehearsal.faults.empty(), options.json);
}

}  // namespace weft::app
