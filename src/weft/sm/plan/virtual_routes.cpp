#include <algorithm>

#include "weft/base/parallel.hpp"
#include "weft/sm/plan/steps.hpp"

namespace weft::sm {
namespace {

using VirtualEntries = std::vector<VirtualLids::Entry>;

/// A frozen switch that sends the LID another way than its host's could make a loop with the rest.
bool disagrees_with_frozen(const Plan& plan, const PlanInput& input,
                           std::span<const SwitchIndex> frozen, const VirtualLids::Entry& entry) {
  return std::ranges::any_of(frozen, [&](SwitchIndex index) {
    const Guid guid = plan.topology->node(plan.topology->switches()[index]).guid;
    const SwitchTable& table = input.present.of(guid);
    const PortNumber present = table.output_port(entry.lid);
    const bool is_unknown =
        entry.lid <= table.top() && !table.is_known(entry.lid.value / SwitchTable::kBlockSize);
    return (present != fabric::kNoRoute || is_unknown) &&
           present != plan.routes->tables.output_port(index, entry.follows);
  });
}

ForwardingTables copy_columns(Plan& plan, const PlanInput& input, Lid top) {
  const ForwardingTables& physical = plan.routes->tables;
  std::vector<SwitchIndex> frozen;
  for (SwitchIndex index = 0; index < physical.switch_count(); ++index) {
    if (plan.is_frozen[index]) frozen.push_back(index);
  }
  VirtualEntries copies;
  for (const VirtualLids::Entry& entry : plan.virtual_ports->lids->entries) {
    if (!entry.follows) continue;
    disagrees_with_frozen(plan, input, frozen, entry) ? plan.unrouted_lids.push_back(entry.lid)
                                                      : copies.push_back(entry);
  }
  std::vector<fabric::TableRow> rows(physical.switch_count());
  parallel_for(rows.size(), [&](std::size_t index, std::size_t /*worker*/) {
    if (plan.is_frozen[index]) {
      rows[index] = input.present.of(plan.topology->node(plan.topology->switches()[index]).guid)
                        .row_up_to(top);
      return;
    }
    rows[index] = fabric::TableRow(top.value + std::size_t{1}, physical.row(index).to_vector());
    const std::span<PortNumber> ports = rows[index].mutable_ports();
    for (const VirtualLids::Entry& entry : copies)
      ports[entry.lid.value] = entry.follows <= top ? ports[entry.follows.value] : fabric::kNoRoute;
  });
  return {std::move(rows), top};
}

/// For the same LIDs, and routes that differ in a few entries.
ForwardingTables follow_changed_routes(const Plan& plan, const Plan& previous) {
  ForwardingTables tables = previous.written->tables;
  VirtualEntries copies = plan.virtual_ports->lids->entries;
  std::ranges::sort(copies, {}, &VirtualLids::Entry::follows);
  for (SwitchIndex index = 0; index < tables.switch_count(); ++index) {
    const fabric::TableRow& before = previous.routes->tables.row(index);
    const fabric::TableRow& now = plan.routes->tables.row(index);
    for (const std::size_t block : now.blocks_unlike(before)) {
      for (std::size_t lid = block * ForwardingTables::kBlockSize;
           lid < (block + 1) * ForwardingTables::kBlockSize; ++lid) {
        if (now[lid] == before[lid]) continue;
        tables.set_output_port(index, Lid(lid), now[lid]);
        for (const VirtualLids::Entry& entry :
             std::ranges::equal_range(copies, Lid(lid), {}, &VirtualLids::Entry::follows))
          tables.set_output_port(index, entry.lid, now[lid]);
      }
    }
  }
  return tables;
}

/// For the same routes, and LIDs of which a few differ.
ForwardingTables follow_changed_lids(const Plan& plan, const Plan& previous) {
  const auto order = [](const VirtualLids::Entry& entry) {
    return std::pair(entry.lid, entry.follows);
  };
  const VirtualEntries& before = previous.virtual_ports->lids->entries;
  const VirtualEntries& now = plan.virtual_ports->lids->entries;
  VirtualEntries changes;
  std::ranges::set_difference(before, now, std::back_inserter(changes), {}, order, order);
  for (VirtualLids::Entry& gone : changes) gone.follows = gone.lid;
  std::ranges::set_difference(now, before, std::back_inserter(changes), {}, order, order);
  ForwardingTables tables = previous.written->tables;
  for (SwitchIndex index = 0; index < tables.switch_count(); ++index) {
    for (const VirtualLids::Entry& entry : changes)
      tables.set_output_port(
          index, entry.lid,
          plan.routes->tables.output_port(index, entry.follows ? entry.follows : entry.lid));
  }
  return tables;
}

}  // namespace

void copy_routes_for_virtual_lids(Plan& plan, const PlanInput& input) {
  const VirtualLids& lids = *plan.virtual_ports->lids;
  const routing::Routes& routes = *plan.routes;
  plan.written = plan.routes;
  if (lids.entries.empty()) return;
  const Plan* previous = input.previous;
  const Lid top = std::max(routes.tables.top_lid(), lids.top);
  ForwardingTables tables;
  if (previous == nullptr || previous->written->tables.top_lid() != top ||
      previous->has_frozen_switch() || plan.has_frozen_switch() ||
      (plan.routes != previous->routes && !plan.lost_trunks)) {
    tables = copy_columns(plan, input, top);
  } else if (plan.routes != previous->routes) {
    tables = follow_changed_routes(plan, *previous);
  } else if (&lids != previous->virtual_ports->lids.get()) {
    tables = follow_changed_lids(plan, *previous);
  } else {
    return void(plan.written = previous->written);
  }
  plan.written = std::make_shared<const routing::Routes>(
      routing::Routes{std::move(tables), routes.order, routes.follows_order, {}, routes.lanes});
}

}  // namespace weft::sm
