#include "weft/sm/multicast/programmer.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

// Joins come in storms, and one write serves all that arrive within this time.
constexpr Duration kJoinBatchDelay = std::chrono::milliseconds(5);

bool has_multicast_top(const fabric::NodeRecord& node) {
  return node.ports[0].info.has(wire::capability::kMulticastFdbTop);
}

/// How many blocks can forward, if the switch's top says so. A top of 0 sets no limit.
std::optional<std::size_t> blocks_below_top(const fabric::NodeRecord& node) {
  const Lid top = node.switch_info->multicast_fdb_top();
  if (!has_multicast_top(node) || top < kLastUnicastLid) return std::nullopt;
  constexpr std::size_t kEntries = wire::MulticastForwardingTable::kEntries;
  return (top.value - kLastUnicastLid.value + kEntries - 1) / kEntries;
}

/// Whether trees of the one order obey the other, as when the switches that both have come in the
/// same sequence.
bool orders_agree(const Plan& before, const Plan& after) {
  if (before.routes == after.routes) return true;
  const auto shared_with = [](const Plan& plan, const Plan& other) {
    std::vector<Guid> order = plan.routes->order;
    std::erase_if(order, [&](Guid guid) { return !other.topology->find(guid); });
    return order;
  };
  return shared_with(before, after) == shared_with(after, before);
}

/// Whether a cable now leads elsewhere. Directed SMPs may then have reached the wrong switch.
bool was_recabled(const Plan& before, const Plan& after) {
  if (before.routes == after.routes || after.lost_trunks) return false;
  const Topology& old = *before.topology;
  const Topology& now = *after.topology;
  return std::ranges::any_of(now.switch_sockets(), [&](PortRef end) {
    if (!now.is_trunk(end)) return false;
    const PortRef was = old.find(place_of(now, end));
    return was && old.port(was).peer &&
           old.node(old.port(was).peer.node).guid != now.node(now.port(end).peer.node).guid;
  });
}

}  // namespace

MulticastProgrammer::MulticastProgrammer(const Surroundings& surroundings, Manager& manager,
                                         fabric::GroupRegistry& registry)
    : scheduler_(surroundings.scheduler),
      manager_(manager),
      registry_(registry),
      memory_(surroundings, manager, registry),
      faults_(surroundings.faults),
      round_timer_(scheduler_),
      retry_timer_(scheduler_) {
  manager.add_reconciler(*this);
  registry.set_forwarder(this);
}

MulticastProgrammer::~MulticastProgrammer() { registry_.set_forwarder(nullptr); }

void MulticastProgrammer::prepare(const std::shared_ptr<const Plan>& plan, Inventory& inventory,
                                  const Ready& ready) {
  if (!scene_) to_inherit_ = memory_.recall(*plan, inventory);
  take_stock(*plan, inventory);
  const auto before = std::exchange(scene_, make_scene(plan, nullptr, inventory));
  if (before && was_recabled(*before->plan, *plan)) doubt_everything();
  if (const auto unknown = find_unread_silent_switch(inventory)) return ready(Veto{unknown});
  if (must_prepare(before.get())) {
    sweep_waiting_ = ready;
    return request_round({});
  }
  if (to_inherit_) registry_.inherit({.remembered = *std::exchange(to_inherit_, std::nullopt)});
  ready({});
}

void MulticastProgrammer::take_stock(const Plan& plan, Inventory& inventory) {
  const Topology& topology = *plan.topology;
  std::map<Guid, std::shared_ptr<Switch>> kept;
  std::vector<Switch*> blank;
  std::size_t blocks_in_use = 0;
  for (const NodeIndex node : plan.changed.switches) {
    if (!plan.managed[node]) continue;
    const fabric::NodeRecord& record = inventory.nodes[node];
    const wire::SwitchInfo& info = *record.switch_info;
    // No manager has routed through it since it was reset.
    const bool is_blank = !info.linear_fdb_top();
    std::shared_ptr<Switch>& state = kept[topology.node(node).guid];
    const auto old = switches_.find(topology.node(node).guid);
    const bool may_use_top = has_multicast_top(record) && manager_.settings().uses_multicast_top;
    const bool uses_top = may_use_top && !record.ports[0].refuses(fabric::Extra::multicast_top);
    // Another model of switch can turn up with the same GUID.
    if (old != switches_.end() && (uses_top || !old->second->uses_top || plan.lost_trunks) &&
        old->second->view->acknowledged.port_count() == topology.node(node).port_count) {
      state = old->second;
      if (is_blank || record.may_have_reset) {
        state->must_read = true;
        state->is_top_confirmed = state->is_top_confirmed && is_blank;
      }
      // Another master may have moved the top.
      if (!is_blank && !record.is_settled && info.multicast_fdb_top() != state->top)
        state->is_top_confirmed = false;
    } else {
      const fabric::MulticastTable empty(topology.node(node).port_count, info.multicast_fdb_cap());
      const std::size_t all = empty.block_capacity();
      // A master that missed a reset may have written MFT blocks since. They forward nothing
      // above MulticastFDBTop, which a blank switch gets before any of its links is activated.
      const std::size_t blocks = !uses_top  ? all
                                 : is_blank ? 0
                                            : std::min(all, blocks_below_top(record).value_or(all));
      state = std::make_shared<Switch>(Switch{
          .view = std::make_shared<MulticastView>(MulticastView{
              .acknowledged = empty, .known_blocks = blocks, .is_read = is_blank || blocks == 0}),
          .blocks_to_read = is_blank ? 0 : blocks,
          .must_read = !is_blank && blocks != 0,
          .uses_top = uses_top,
          .top = is_blank && uses_top ? kLastUnicastLid : info.multicast_fdb_top()});
      if (is_blank) blank.push_back(state.get());
    }
    blocks_in_use =
        std::max({blocks_in_use, state->blocks_to_read, state->view->acknowledged.block_count()});
    if (uses_top && !state->uses_top)
      inventory.edit({node, 0}).note_refusal(fabric::Extra::multicast_top);
    // Whenever the manager writes SwitchInfo, as it must to a blank switch, it writes this too.
    if (has_multicast_top(record) && info.multicast_fdb_top() != state->top)
      inventory.nodes.edit(node).switch_info->set_multicast_fdb_top(state->top);
  }
  // A blank switch without MulticastFDBTop would forward by such blocks at once. So it is read, as
  // far as others hold trees.
  for (Switch* state : blank) {
    state->blocks_to_read = std::min(blocks_in_use, state->view->known_blocks);
    state->must_read = state->blocks_to_read != 0;
    state->view->is_read = !state->must_read;
  }
  if (!plan.lost_trunks) switches_ = std::move(kept);
}

std::shared_ptr<const MulticastProgrammer::Scene> MulticastProgrammer::make_scene(
    const std::shared_ptr<const Plan>& plan, std::shared_ptr<const fabric::Subnet> subnet,
    const Inventory& inventory) const {
  const Topology& topology = *plan->topology;
  Scene scene{plan, std::move(subnet)};
  if (plan->lost_trunks) scene.targets = scene_->targets;
  if (scene_ && !plan->inlets.empty()) scene.hidden = hidden_tables_for(*plan);
  scene.targets.resize(topology.switches().size());
  for (const NodeIndex node : plan->changed.switches) {
    Target& target = scene.targets[topology.node(node).switch_index];
    if (!plan->managed[node]) continue;
    target.state = switches_.at(topology.node(node).guid);
    if (inventory.answers({node, 0})) target.path = discover::agent_of(inventory, {node, 0});
    target.has_top = has_multicast_top(inventory.nodes[node]);
    if (scene.subnet) continue;
    for (const PortRef port : topology.sockets(node)) {
      if (topology.is_trunk(port) && !(inventory.port(port).is_active() &&
                                       inventory.port(topology.port(port).peer).is_active()))
        scene.idle_trunks.push_back(port);
    }
  }
  return std::make_shared<const Scene>(std::move(scene));
}

HiddenTables MulticastProgrammer::hidden_tables_for(const Plan& plan) const {
  HiddenTables hidden = scene_->hidden;
  const Topology& before = *scene_->plan->cabling;
  for (const NodeIndex node : before.switches()) {
    const auto& state = scene_->targets[before.node(node).switch_index].state;
    if (state && !plan.topology->find(before.node(node).guid))
      hidden.add(before, node, *state->view);
  }
  hidden.keep_only_inlets(plan);
  return hidden;
}

// Its hosts may send to any group by any cable, so it must not keep its place among the others.
std::optional<Guid> MulticastProgrammer::find_unread_silent_switch(
    const Inventory& inventory) const {
  const Topology& topology = *scene_->plan->topology;
  for (const NodeIndex node : scene_->plan->changed.switches) {
    const Target& target = scene_->targets[topology.node(node).switch_index];
    if (target.state && !target.path && !target.state->view->is_read && !inventory.is_idle(node))
      return topology.node(node).guid;
  }
  return std::nullopt;
}

// A repair that only loses trunks does not wait for multicast. If it changes the order, no switch
// with two ways up gains one (see OrderProof::extend), so the old trees obey the new order.
bool MulticastProgrammer::must_prepare(const Scene* before) const {
  // Its copy of SwitchInfo must not arrive after the manager's.
  if (round_ && round_->is_moving_tops) return true;
  if (scene_->plan->lost_trunks) return false;
  const Topology& topology = *scene_->plan->topology;
  bool has_bits = round_ != nullptr;
  for (const NodeIndex node : topology.switches()) {
    const Target& target = scene_->targets[topology.node(node).switch_index];
    if (!target.path) continue;
    const MulticastView& view = *target.state->view;
    const bool is_empty = view.acknowledged.block_count() == 0 && view.unconfirmed.empty();
    const unsigned failures = target.state->setback.failures;
    const bool may_hold_more = target.state->must_read && (!view.is_read || !is_empty);
    if (failures == 0 ? may_hold_more : failures < kFailuresWorthWaitingFor) return true;
    has_bits = has_bits || !is_empty;
  }
  for (const PortRef port : scene_->idle_trunks) {
    const MulticastView& view = *scene_->targets[topology.node(port.node).switch_index].state->view;
    if (round_ || !view.unconfirmed.empty() || view.acknowledged.uses(port.number)) return true;
  }
  if (!has_bits || before == nullptr) return false;
  // A switch that could not be written to, or is out of sight, may hold trees of an older order.
  const auto is_out_of_reach = [](const Target& target) { return !target.path; };
  // And routes over several lanes leave room for trees only on their own backbone.
  return !orders_agree(*before->plan, *scene_->plan) ||
         (before->plan->routes != scene_->plan->routes &&
          (std::ranges::any_of(before->targets, is_out_of_reach) ||
           scene_->plan->has_frozen_switch() || !scene_->plan->inlets.empty() ||
           !scene_->plan->routes->lanes.empty() || !before->plan->routes->lanes.empty()));
}

void MulticastProgrammer::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                                     const std::shared_ptr<const Plan>& plan) {
  scene_ = make_scene(plan, subnet, subnet->inventory);
  const auto is_branch = [&](PortRef end) {
    return scene_->targets[plan->topology->node(end.node).switch_index]
        .state->view->acknowledged.uses(end.number);
  };
  const auto is_in_doubt = [&](NodeIndex node) {
    const auto& state = scene_->targets[plan->topology->node(node).switch_index].state;
    return state && (state->must_read || !state->is_top_confirmed);
  };
  // Trees that follow the order are safe beside any routes that follow it.
  const bool keeps_trees = plan->lost_trunks && is_settled() && follows_order_ &&
                           std::ranges::none_of(*plan->lost_trunks, is_branch) &&
                           std::ranges::none_of(plan->changed.switches, is_in_doubt);
  if (!keeps_trees) request_round({});
}

void MulticastProgrammer::on_withdraw() {
  if (scene_ && !to_inherit_) memory_.on_withdraw();
  if (round_) std::ranges::move(round_->waiters, std::back_inserter(awaiting_round_));
  round_.reset();
  round_timer_.stop();
  retry_timer_.stop();
  // Background work may still be using the old one.
  planner_ = std::make_shared<MulticastPlanner>();
  switches_.clear();
  scene_.reset();
  sweep_waiting_ = nullptr;
  is_first_sweep_ = true;
  is_dirty_ = false;
  faults_.update(Fault::Topic::multicast_switches, {});
  faults_.update(Fault::Topic::multicast_trees, {});
  for (const mad::Task& done : std::exchange(awaiting_round_, {})) done();
}

void MulticastProgrammer::when_written(mad::Task done) {
  if (!scene_ || is_settled()) return done();
  awaiting_round_.push_back(std::move(done));
  request_round({});
}

void MulticastProgrammer::on_sweep(const SweepReport& report) {
  is_surveying_ = false;
  if (!scene_ || std::exchange(is_first_sweep_, false) || !report.was_full) return;
  doubt_everything();
  request_round({});
}

void MulticastProgrammer::doubt_everything() {
  std::size_t blocks = 0;
  for (const auto& [guid, state] : switches_) {
    blocks = std::max(blocks, state->view->acknowledged.block_count());
  }
  for (const auto& [guid, state] : switches_) {
    state->must_read = true;
    state->blocks_to_read =
        std::max(state->blocks_to_read, std::min(blocks, state->view->known_blocks));
  }
}

void MulticastProgrammer::on_groups_changed() {
  memory_.save_soon();
  request_round(kJoinBatchDelay);
}

const fabric::MulticastTable* MulticastProgrammer::acknowledged_table(Guid node_guid) const {
  const auto found = switches_.find(node_guid);
  return found == switches_.end() ? nullptr : &found->second->view->acknowledged;
}

void MulticastProgrammer::request_round(Duration delay) {
  is_dirty_ = true;
  if (round_ || (round_timer_.running() && delay != Duration::zero())) return;
  round_timer_.start(delay, [this] { begin_round(); });
}

}  // namespace weft::sm
