#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "weft/policy/key_table.hpp"
#include "weft/sm/apply/stages.hpp"
#include "weft/sm/tenancy/key_holders.hpp"
#include "weft/sm/tenancy/key_tables.hpp"

namespace weft::sm {
namespace {

using wire::PKeyTable;

constexpr std::string_view kKeyTable = "its P_Key table";

struct PendingTable {
  PortRef port;
  policy::KeyTableChange change;
};

/// The tables that are not as they should be.
using PendingTables = std::vector<PendingTable>;

/// Queues `visit` for the ports that `is_chosen`, if they have a table that can be written to.
template <class Choose, class Visit>
void for_each_key_holder(Programming& job, Choose is_chosen, Visit visit) {
  job.for_each_socket([=, &job](PortRef ref) {
    if (!is_chosen(job.inventory.port(ref))) return;
    const KeyHolder holder = key_holder(job.plan, job.inventory, ref);
    if (holder.capacity != 0 && job.can_write(ref)) visit(ref, holder);
  });
}

/// A quick test that spares most ports of most sweeps. It may say no for a table that is right.
bool is_settled(std::span<const PKey> table, const KeyHolder& holder) {
  const auto in_use = std::ranges::count_if(table, [](PKey key) { return !!key; });
  return table.front() == holder.first && std::cmp_equal(in_use, holder.keys.size()) &&
         std::ranges::all_of(holder.keys,
                             [&](PKey key) { return std::ranges::count(table, key) != 0; });
}

void read_unknown_key_tables(Programming& job) {
  // Port 0 of a switch shows no sign of a reset.
  for (const NodeIndex node : job.focus.switches) {
    if (job.inventory.nodes[node].may_have_reset)
      job.inventory.edit({node, 0}).must_reread_p_keys = true;
  }
  const bool is_new_policy =
      job.published && job.published->policy->shared_policy() != job.plan.policy->shared_policy();
  for_each_key_holder(
      job,
      [=](const fabric::PortRecord& port) {
        return is_new_policy || port.p_keys.empty() || port.must_reread_p_keys;
      },
      [&job](PortRef ref, const KeyHolder& holder) {
        // A table that is about to change is read first, in case another has written to it.
        const fabric::PortRecord& port = job.inventory.port(ref);
        if (!port.p_keys.empty() && !port.must_reread_p_keys && is_settled(port.p_keys, holder))
          return;
        read_key_table(job.courier, job.inventory, ref, [&job, ref](const mad::Failure& failure) {
          job.fail(ref, kKeyTable, failure);
        });
      });
}

/// A failure leaves the known table as it was, so the next sweep writes the block again.
void write_key_table(Programming& job, PortRef ref, std::span<const PKey> table) {
  if (!job.can_write(ref)) return;
  for (std::size_t first = 0; first < table.size(); first += PKeyTable::kEntries) {
    const PKeyTable block = key_block(table, first);
    if (block == key_block(job.inventory.port(ref).p_keys, first)) continue;
    job.courier.set(job.agent_of(ref), key_block_modifier(job.inventory, ref, first), block,
                    [&job, ref, first, block, capacity = table.size()](const auto& reply) {
                      // A switch forwards as well with other keys, and those that it should not
                      // have are reported.
                      if (!reply && ref.number == 0 && ref != job.inventory.local &&
                          reply.error().kind == mad::Failure::Kind::bad_status)
                        return job.inventory.edit(ref).note_refusal(fabric::Extra::port0_keys);
                      if (!reply) return job.fail(ref, kKeyTable, reply.error());
                      std::vector<PKey>& known = job.inventory.edit(ref).p_keys;
                      note_key_block(known, first, *reply, capacity);
                      if (key_block(known, first) != block)
                        job.fail(ref, kKeyTable, "the port ignored it");
                    });
  }
}

/// The key to move to index 0, or none where a running port is better left as it is.
PKey key_for_index_0(const Inventory& inventory, PortRef ref, const KeyHolder& holder) {
  const fabric::PortRecord& port = inventory.port(ref);
  if (ref.number != 0 && !port.is_active()) return holder.first;
  // Nothing names the keys of a switch port by index.
  if (inventory.endport_of(ref) != ref) return {};
  // With allow_both_pkeys, OpenSM leaves index 0 free on limited members of the default partition.
  const bool is_elsewhere = holder.first == kDefaultPartition && !port.p_keys.front() &&
                            std::ranges::count(port.p_keys, holder.first) != 0;
  return is_elsewhere ? PKey() : holder.first;
}

void remove_keys(Programming& job, const std::shared_ptr<PendingTables>& pending) {
  const auto is_known = [](const fabric::PortRecord& port) { return !port.p_keys.empty(); };
  for_each_key_holder(job, is_known, [&job, pending](PortRef ref, const KeyHolder& holder) {
    if (is_settled(job.inventory.port(ref).p_keys, holder)) return;
    pending->push_back({ref, plan_key_change(job.inventory, ref, holder)});
    // Nothing crosses a link that is not running, so one write will do for it.
    if (is_on_running_link(job.inventory, ref))
      write_key_table(job, ref, pending->back().change.narrowed);
  });
}

void find_contested_partitions(Programming& job) {
  const auto contest = [&](const std::vector<PKey>& keys) {
    std::ranges::transform(keys, std::inserter(job.contested, job.contested.end()), partition_of);
  };
  for (const PortRef endport : job.in_doubt.endports)
    contest(stale_keys(job.plan, job.inventory, endport));
  for (const VirtualAdapter& adapter : job.lagging_adapters)
    contest(stale_virtual_keys(job.plan, job.inventory, adapter));
}

/// Nobody joins a partition while a port that should have left it could not be made to.
void hold_back_contested_keys(Programming& job, PendingTables& pending) {
  if (job.contested.empty()) return;
  job.has_held_back_keys = true;
  for (auto& [ref, change] : pending) change.hold_back(job.contested);
}

void add_keys(Programming& job, const std::shared_ptr<PendingTables>& pending) {
  if (!pending->empty() || !job.plan.virtual_ports->hosts.empty()) find_contested_partitions(job);
  if (!pending->empty()) hold_back_contested_keys(job, *pending);
  job.courier.for_each(pending->size(), [&job, pending](std::size_t i) {
    write_key_table(job, (*pending)[i].port, (*pending)[i].change.wanted);
  });
}

/// A switch port that is not running yet starts to enforce with the write that activates it.
void enforce_on_running_links(Programming& job) {
  const auto& nodes = job.inventory.nodes;
  const bool any = std::ranges::any_of(job.focus.switches, [&](NodeIndex node) {
    return std::ranges::any_of(std::span(nodes[node].ports).subspan(1), [](const auto& port) {
      return !port.p_keys.empty() && port.is_active() &&
             !(port.info.partition_enforcement_inbound() &&
               port.info.partition_enforcement_outbound());
    });
  });
  if (any) program_switch_ports(job);
}

}  // namespace

policy::KeyTableChange plan_key_change(const Inventory& inventory, PortRef ref,
                                       const KeyHolder& holder) {
  std::vector<PKey> keys(holder.keys.begin(), holder.keys.end());
  // At a switch port, a partition's full key lets the limited one pass too.
  if (inventory.endport_of(ref) != ref) {
    keys.erase(std::ranges::unique(keys, {}, partition_of).begin(), keys.end());
  }
  return policy::change_key_table(inventory.port(ref).p_keys, keys,
                                  key_for_index_0(inventory, ref, holder), holder.capacity);
}

std::vector<Stage> partition_stages() {
  const auto pending = std::make_shared<PendingTables>();
  return {read_unknown_key_tables, [pending](Programming& job) { remove_keys(job, pending); },
          [pending](Programming& job) { add_keys(job, pending); }, enforce_on_running_links,
          program_qos};
}

}  // namespace weft::sm
