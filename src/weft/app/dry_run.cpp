#include "weft/app/dry_run.hpp"

#include <algorithm>
#include <optional>

#include "weft/app/daemon_log.hpp"
#include "weft/app/dry_run_report.hpp"
#include "weft/daemon/policy_keeper.hpp"
#include "weft/discover/read_lanes.hpp"
#include "weft/sm/drain_list.hpp"
#include "weft/sm/key_holders.hpp"
#include "weft/sm/m_keys.hpp"
#include "weft/sm/program_switches.hpp"
#include "weft/store/sqlite_store.hpp"
#include "weft/store/state_copy.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::app {
namespace {

/// The steps of a manager's first sweep, up to where it would begin to write.
class DryRun {
 public:
  DryRun(Connection& connection, mad::SmpClient& client, Rehearsal& rehearsal)
      : connection_(connection),
        client_(client),
        rehearsal_(rehearsal),
        inventory_(rehearsal.snapshot.inventory),
        courier_(client, rehearsal.settings.m_key) {}

  Result<void> run(std::shared_ptr<const policy::Policy> policy, const sm::Exclusions& exclusions,
                   const fabric::KnownLids& lids) {
    const auto on_tables = [&] {
      auto plan = sm::make_plan(
          {rehearsal_.snapshot, rehearsal_.settings, policy, exclusions, lids, rehearsal_.tables});
      if (!plan) return finish(fail("weft could not manage this subnet: {}", plan.error().message));
      rehearsal_.plan = std::move(*plan);
      for (const fabric::Fault& fault : rehearsal_.plan.faults) note(fault);
      read_ports();
    };
    std::vector<Secret> m_keys = rehearsal_.settings.former_m_keys;
    m_keys.insert(m_keys.begin(), rehearsal_.settings.m_key);
    const discover::Survey survey(
        client_, std::move(m_keys), {}, {}, [&](Result<fabric::Inventory> found) {
          if (!found) return finish(fail(found));
          read_tables(discover::assemble_snapshot(std::move(*found)), on_tables);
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

  mad::SmpTarget agent_of(fabric::PortRef ref) const {
    return {*inventory_.path_to(ref), inventory_.port(inventory_.endport_of(ref)).m_key};
  }

  void read_tables(discover::Snapshot found, mad::Task next) {
    const discover::Snapshot& snapshot = rehearsal_.snapshot = std::move(found);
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
    courier_.then(std::move(next));
  }

  void read_ports() {
    courier_.for_each(inventory_.nodes.size(), [this](std::size_t node) {
      for (std::size_t number = 0; number < inventory_.nodes[node].ports.size(); ++number) {
        const fabric::PortRef ref{static_cast<fabric::NodeIndex>(node),
                                  static_cast<PortNumber>(number)};
        if (!rehearsal_.plan.manages(ref) || !inventory_.answers(ref)) continue;
        read_keys(ref, {});
        if (inventory_.endport_of(ref) == ref) ask_manager(ref);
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

  void read_keys(fabric::PortRef ref, std::vector<PKey> so_far) {
    using Block = wire::PKeyTable;
    const std::size_t capacity = sm::key_holder(rehearsal_.plan, inventory_, ref).capacity;
    if (so_far.size() >= capacity) {
      so_far.resize(capacity);
      while (so_far.size() > 1 && !so_far.back()) so_far.pop_back();
      inventory_.port(ref).p_keys = std::move(so_far);
      return;
    }
    const std::uint32_t modifier = Block::modifier(
        inventory_.nodes[ref.node].is_switch() ? ref.number : 0, so_far.size() / Block::kEntries);
    courier_.get<Block>(agent_of(ref), modifier, [=, this](const mad::Reply<Block>& reply) {
      if (!reply) {
        return note(
            {fmt::format("The P_Key table of {} cannot be read: {}.",
                         rehearsal_.snapshot.topology.name(ref), to_string(reply.error()))});
      }
      std::vector<PKey> table = so_far;
      for (std::size_t i = 0; i < Block::kEntries; ++i) {
        table.push_back(partition_of(reply->entry(i)) ? reply->entry(i) : PKey());
      }
      read_keys(ref, std::move(table));
    });
  }

  void ask_manager(fabric::PortRef endport) {
    if (!inventory_.port(endport).info.has(wire::capability::kIsSm)) return;
    courier_.get<wire::SmInfo>(agent_of(endport), 0, [=, this](const auto& reply) {
      rehearsal_.managers[endport] = reply ? std::optional(*reply) : std::nullopt;
    });
  }

  Connection& connection_;
  mad::SmpClient& client_;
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
  const auto lids = (*state)->load_lids();
  if (!lids) return fail(lids);
  const auto drained = sm::load_drained(**state);
  if (!drained) return fail(drained);

  const auto opened = open_connection(options.connection, Pace::one_shot);
  if (!opened) return fail(opened);
  Connection& connection = **opened;
  const auto client =
      mad::SmpClient::open(connection.port(), connection.scheduler(), settings->smps);
  if (!client) return fail(client);
  log.info("Dry run: reading the fabric through {}, and changing nothing.", connection.port_name());

  Rehearsal rehearsal{.settings = *settings};
  rehearsal.settings.former_m_keys = *former_m_keys;
  const Result<void> done = DryRun(connection, **client, rehearsal)
                                .run((*keeper)->policy(), {.avoided = *drained}, *lids);
  if (!done) return fail(done);
  return print_changes(describe_rehearsal(rehearsal), rehearsal.faults.empty(), options.json);
}

}  // namespace weft::app
