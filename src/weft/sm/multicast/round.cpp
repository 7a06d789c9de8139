#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/multicast/programmer.hpp"

namespace weft::sm {
namespace {

using MulticastBlock = wire::MulticastForwardingTable;

constexpr Duration kPauseBetweenRounds = std::chrono::milliseconds(5);

}  // namespace

void MulticastProgrammer::begin_round() {
  // Between a plan and its publication, the manager is writing to the switches.
  if (!scene_ || (!scene_->subnet && !sweep_waiting_) || !manager_.may_write()) return;
  is_dirty_ = false;
  round_ = std::make_shared<Round>(scene_, manager_);
  round_->waiters = std::exchange(awaiting_round_, {});
  for (const Target& target : scene_->targets) {
    round_->writable.push_back(
        target.path && (sweep_waiting_ || target.state->setback.resting_until <= scheduler_.now()));
  }
  round_->courier.for_each(scene_->targets.size(), [this](std::size_t i) { read_table(i); });
  round_->courier.then([this] { inherit(); });
}

void MulticastProgrammer::read_table(SwitchIndex index) {
  const Target& target = round_->scene->targets[index];
  if (!round_->writable[index] || !std::exchange(target.state->must_read, false)) return;
  Switch& state = *target.state;
  const std::size_t blocks = std::max(state.blocks_to_read, state.view->possible().block_count());
  if (!state.uses_top) state.view->known_blocks = std::max(state.view->known_blocks, blocks);
  const std::size_t positions = state.view->acknowledged.positions();
  const auto unread = std::make_shared<std::size_t>(blocks * positions);
  mad::SmpTarget agent = *target.path;
  agent.is_in_doubt = true;
  for (std::size_t i = 0; i < blocks * positions; ++i) {
    const std::uint32_t modifier = MulticastBlock::modifier(i / positions, i % positions);
    round_->courier.get<MulticastBlock>(agent, modifier,
                                        [this, &state, index, modifier, unread](const auto& reply) {
                                          if (!reply) {
                                            state.must_read = true;
                                            return note_failure(index, reply.error());
                                          }
                                          state.view->learn(modifier, *reply);
                                          if (--*unread != 0) return;
                                          state.view->is_read = true;
                                          if (!state.must_read) state.blocks_to_read = 0;
                                        });
  }
}

void MulticastProgrammer::inherit() {
  if (!to_inherit_) return plan_change();
  const auto running = std::make_shared<fabric::MulticastGroups>();
  in_background([running, input = input()] { *running = running_groups(input); },
                [this, running] {
                  registry_.inherit({*running, *std::exchange(to_inherit_, std::nullopt)});
                  plan_change();
                });
}

void MulticastProgrammer::plan_change() {
  const auto change = std::make_shared<MulticastChange>();
  in_background([change, planner = planner_, input = input(),
                 groups = registry_.snapshot()] { *change = planner->plan(input, groups); },
                [this, change] {
                  round_->change = std::move(*change);
                  round_->has_failures = false;
                  identify_targets();
                });
}

// The paths of older routes may lead nowhere, and cost a timeout each.
bool MulticastProgrammer::is_overtaken() const {
  const Scene& scene = *round_->scene;
  return !manager_.may_write() || (scene.plan != scene_->plan &&
                                   (sweep_waiting_ || scene.plan->routes != scene_->plan->routes));
}

// Cables may have been moved since the last sweep, and a directed route would not notice.
void MulticastProgrammer::identify_targets() {
  if (is_overtaken()) return end_round();
  std::vector<bool> is_written(round_->writable.size());
  for (const auto* writes : {&round_->change.clearings, &round_->change.additions}) {
    for (const MulticastWrite& each : *writes) is_written[each.index] = true;
  }
  round_->courier.for_each(is_written.size(), [this, is_written](std::size_t index) {
    if (!is_written[index]) return;
    const Topology& topology = *round_->scene->plan->topology;
    const Guid guid = topology.node(topology.switches()[index]).guid;
    round_->courier.get<wire::NodeInfo>(
        *round_->scene->targets[index].path, 0, [this, index, guid](const auto& reply) {
          if (!reply) return note_failure(index, reply.error());
          if (reply->node_guid() != guid)
            note_failure(index, "another node answers in its place", true);
        });
  });
  round_->courier.then([this] { clear_bits(); });
}

void MulticastProgrammer::clear_bits() {
  if (round_->has_failures) return plan_change();
  if (is_overtaken()) return end_round();
  write(round_->change.clearings, &MulticastProgrammer::set_bits);
}

void MulticastProgrammer::set_bits() {
  // The plan counted on bits that are still there. The next one takes them as they are.
  if (round_->has_failures) return plan_change();
  if (is_overtaken()) return end_round();
  write(round_->change.additions, &MulticastProgrammer::move_tops);
}

void MulticastProgrammer::write(const std::vector<MulticastWrite>& writes, Step next) {
  round_->courier.for_each_of(writes, [this](const MulticastWrite& sent) {
    const Target& target = round_->scene->targets[sent.index];
    if (!round_->writable[sent.index]) return;
    MulticastView& view = *target.state->view;
    round_->courier.set(
        *target.path, sent.modifier, sent.masks, [this, &sent, &view](const auto& reply) {
          if (!reply) {
            if (reply.error().kind != mad::Failure::Kind::bad_status) {
              view.doubt(sent.modifier, sent.masks);
            }
            return note_failure(sent.index, reply.error());
          }
          view.learn(sent.modifier, *reply);
          if (view.acknowledged.block(MulticastBlock::block_of(sent.modifier),
                                      MulticastBlock::position_of(sent.modifier)) != sent.masks) {
            note_failure(sent.index, "the switch kept other entries", false);
          }
        });
  });
  round_->courier.then([this, next] { (this->*next)(); });
}

void MulticastProgrammer::move_tops() {
  const Scene& scene = *round_->scene;
  // The same write sets the unicast top, which a survey must find as it will stay.
  if (!scene.subnet || is_overtaken() || !scene_->subnet || is_surveying_) return end_round();
  round_->is_moving_tops = true;
  const auto refusing = std::make_shared<std::vector<Guid>>();
  for (SwitchIndex index = 0; index < scene.targets.size(); ++index) {
    if (!round_->writable[index]) continue;
    const Target& target = scene.targets[index];
    Switch& state = *target.state;
    const fabric::MulticastTable& table = state.view->acknowledged;
    state.view->known_blocks = std::max(state.view->known_blocks, table.block_count());
    const Lid top = state.uses_top ? table.top() : Lid();
    if (!target.has_top || (state.top == top && state.is_top_confirmed)) continue;

    const NodeIndex node = scene.plan->topology->switches()[index];
    wire::SwitchInfo info = *scene_->subnet->inventory.nodes[node].switch_info;
    info.set_port_state_change(false);
    info.set_multicast_fdb_top(state.top = top);
    round_->courier.set(*target.path, 0, info, [=, this, &state, &scene](const auto& reply) {
      state.is_top_confirmed = reply.has_value();
      if (reply) return;
      if (reply.error().kind != mad::Failure::Kind::bad_status || !state.uses_top)
        return note_failure(index, reply.error());
      do_without_top(index);
      refusing->push_back(scene.plan->topology->node(node).guid);
    });
  }
  round_->courier.then([this, refusing] {
    // A sweep names them.
    for (const Guid guid : *refusing) manager_.suspect({guid, 0});
    end_round();
  });
}

// Without a top every block forwards, so all are read and cleared before it is lifted.
void MulticastProgrammer::do_without_top(SwitchIndex index) {
  Switch& state = *round_->scene->targets[index].state;
  const Topology& topology = *round_->scene->plan->topology;
  const NodeIndex node = topology.switches()[index];
  state.uses_top = false;
  state.top = round_->scene->subnet->inventory.nodes[node].switch_info->multicast_fdb_top();
  state.must_read = is_dirty_ = true;
  state.blocks_to_read = state.view->acknowledged.block_capacity();
}

void MulticastProgrammer::end_round() {
  const std::shared_ptr<Round> round = std::exchange(round_, nullptr);
  const bool is_current = round->scene->plan == scene_->plan;
  std::vector<Fault> faults;
  std::optional<TimePoint> retry;
  bool is_early = false;
  for (SwitchIndex index = 0; index < round->writable.size(); ++index) {
    const Target& target = round->scene->targets[index];
    if (!target.path) continue;
    Setback& setback = target.state->setback;
    if (round->writable[index] && is_current && round->scene->subnet) setback.failures = 0;
    if (setback.failures == 0) continue;
    retry = std::min(retry.value_or(setback.resting_until), setback.resting_until);
    is_early = is_early || !setback.is_worth_reporting();
    if (setback.is_worth_reporting()) faults.push_back(setback.fault);
  }
  follows_order_ = is_current && round->is_moving_tops && round->scene->plan->can_be_followed() &&
                   !retry && round->change.faults.empty();
  if (is_current && round->scene->subnet) {
    faults_.update(Fault::Topic::multicast_switches, faults);
    if (!is_early) faults_.update(Fault::Topic::multicast_trees, round->change.faults);
  }
  for (mad::Task& done : round->waiters) {
    if (is_current && round->scene->subnet && !is_early) {
      scheduler_.call_after({}, std::move(done));
    } else {
      awaiting_round_.push_back(std::move(done));
    }
  }
  retry_timer_.stop();
  if (retry) retry_timer_.start(*retry - scheduler_.now(), [this] { request_round({}); });

  const bool routes_are_foreign =
      !scene_->plan->routes->follows_order && !manager_.settings().given_tables;
  if (is_current && round->change.is_held_back && routes_are_foreign) manager_.rebalance();
  if (sweep_waiting_ && is_current) {
    // The new routes may be safe only without the bits that a switch has failed to clear.
    const bool is_unsafe = round->has_lost_a_switch || round->change.obstacle;
    return std::exchange(sweep_waiting_, nullptr)(is_unsafe && manager_.may_write()
                                                      ? std::optional(Veto{round->change.obstacle})
                                                      : std::nullopt);
  }
  if (is_dirty_ || !is_current) request_round(is_current ? kPauseBetweenRounds : Duration());
}

void MulticastProgrammer::note_failure(SwitchIndex index, const mad::Failure& failure) {
  note_failure(index, to_string(failure), failure.kind == mad::Failure::Kind::timeout);
}

void MulticastProgrammer::note_failure(SwitchIndex index, std::string_view why, bool needs_survey) {
  round_->has_failures = true;
  if (!round_->writable[index]) return;
  round_->writable[index] = false;
  const Topology& topology = *round_->scene->plan->topology;
  const NodeIndex node = topology.switches()[index];
  Setback& setback = round_->scene->targets[index].state->setback;
  setback.note(
      {fmt::format("The multicast table of {} cannot be programmed: {}.", topology.name(node), why),
       "Check that switch.",
       {topology.node(node).guid, 0}},
      scheduler_.now());
  round_->has_lost_a_switch =
      round_->has_lost_a_switch || (needs_survey && setback.failures <= kFailuresWorthWaitingFor);
  if (needs_survey) manager_.suspect({topology.node(node).guid, 0});
}

MulticastInput MulticastProgrammer::input() const {
  const Scene& scene = *round_->scene;
  MulticastInput input{.plan = scene.plan,
                       .subnet = scene.subnet,
                       .writable = round_->writable,
                       .idle_trunks = scene.idle_trunks,
                       .hidden = scene.hidden};
  for (const Target& target : scene.targets) {
    input.views.push_back(target.state ? target.state->view : nullptr);
  }
  return input;
}

void MulticastProgrammer::in_background(mad::Task work, mad::Task done) {
  scheduler_.run_in_background(std::move(work),
                               [round = std::weak_ptr(round_), done = std::move(done)] {
                                 if (!round.expired()) done();
                               });
}

}  // namespace weft::sm
