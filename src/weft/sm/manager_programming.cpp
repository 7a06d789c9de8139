// A sweep's last steps: the stages that write a plan, and its publication.

#include "weft/sm/focus.hpp"
#include "weft/sm/m_keys.hpp"
#include "weft/sm/manager.hpp"
#include "weft/sm/policy_faults.hpp"
#include "weft/sm/program_partitions.hpp"
#include "weft/sm/program_ports.hpp"
#include "weft/sm/program_switches.hpp"

namespace weft::sm {
namespace {

/// Another master may set up the nodes that this one leaves out or cannot reach.
void doubt_nodes_out_of_hand(Programming& job) {
  for (const fabric::NodeIndex node : job.plan.changed.nodes) {
    for (const fabric::PortRef port : job.topology().sockets(node, 0)) {
      if (!job.inventory.port(port).must_reread_p_keys &&
          (!job.plan.managed[node] || !job.inventory.answers(port)))
        job.inventory.edit(port).must_reread_p_keys = true;
    }
    if (!job.plan.managed[node] && job.topology().node(node).is_switch() &&
        job.inventory.answers({node, 0}))
      job.tables.distrust(job.topology().node(node).guid);
  }
}

}  // namespace

void Manager::begin_programming() {
  enter(Phase::program);
  sweep_->programming.emplace(Programming{.courier = *sweep_->courier,
                                          .settings = settings_,
                                          .plan = *plan_,
                                          .inventory = snapshot_->inventory,
                                          .tables = *tables_,
                                          .out_of_touch = out_of_touch_,
                                          .taken_down = taken_down_,
                                          .published = completed_plan_.get()});
  sweep_->programming->focus = choose_focus(*sweep_->programming);
  sweep_->programming->in_doubt = &plan_->changed;
  if (plan_->lost_trunks &&
      std::ranges::count(faults_.open(), Fault::Topic::policy, &Fault::topic) != 0)
    sweep_->programming->in_doubt = &(sweep_->whole = fabric::Extent(*plan_->topology));
  sweep_->stages = list_stages();
  run_next_stage();
}

// Nothing is activated before what it relies on: a trunk has tables behind it before routes cross
// it, and a host has its partitions, its routes and an SA before it can send.
std::deque<Stage> Manager::list_stages() {
  const auto activate = [](LinkEnds ends) {
    return [=](Programming& job) { activate_links(job, ends); };
  };
  const auto write = [](const std::vector<routing::BlockWrite>& writes) {
    return [&writes](Programming& job) { write_blocks(job, writes); };
  };
  std::deque<Stage> stages{replace_former_m_keys};
  // The last master may have been writing while this one surveyed, however briefly.
  if (!completed_plan_) stages.emplace_front(confirm_switches);
  const auto add = [&](const std::vector<Stage>& more) {
    stages.insert(stages.end(), more.begin(), more.end());
  };
  for (Observer* observer : observers_) {
    add({[this, observer](Programming& job) {
      observer->on_plan(plan_, job.inventory, job.courier.hold());
    }});
  }
  add({reset_unknown_links, program_local_endport, program_endports, program_switch_ports});
  add({arm_links, confirm_armed_links, clear_above_tops, program_switch_info});
  add(partition_stages());
  add({program_idle_tables, write(sweep_->transition.before_activation)});
  const std::span steps(sweep_->transition.schedule.steps);
  const std::size_t early_steps = sweep_->transition.pauses_first ? 1 : 0;
  for (const auto& step : steps.first(early_steps)) add({write(step)});
  add({activate(LinkEnds::trunks)});
  for (const auto& step : steps.subspan(early_steps)) add({write(step)});
  add({program_remaining_blocks, [this](Programming& job) { publish(job.courier.hold()); }});
  add({activate(LinkEnds::facing_hosts), activate(LinkEnds::hosts), reregister_clients});
  return stages;
}

void Manager::reject_plan() {
  Programming& job = *sweep_->programming;
  job.changed.places.insert(fabric::place_of(job.topology(), job.inventory.local));
  job.halted = true;
}

void Manager::reject_plan_through(Guid silent_switch) {
  wrong_tables_.insert(silent_switch);
  reject_plan();
}

void Manager::run_next_stage() {
  if (sweep_->stages.empty() || sweep_->programming->halted) return finish_programming();
  if (are_paths_stale()) {
    confirm_switches(*sweep_->programming);
    return sweep_->courier->then([this] {
      sweep_->paths_seen = surroundings_.scheduler.now();
      run_next_stage();
    });
  }
  const Stage stage = std::move(sweep_->stages.front());
  sweep_->stages.pop_front();
  stage(*sweep_->programming);
  sweep_->courier->then([this] { sweep_->next_stage.start({}, [this] { run_next_stage(); }); });
}

void Manager::publish(mad::Task done) {
  const auto subnet = std::make_shared<fabric::Subnet>(
      fabric::Subnet{.topology = plan_->topology,
                     .tables = {plan_->routes, &plan_->routes->tables},
                     .inventory = snapshot_->inventory,
                     .lanes = {plan_->routes, &plan_->routes->lanes}});
  sweep_->sets_when_published = client_->counters().sets;
  announce(subnet);
  done();
}

void Manager::announce(std::shared_ptr<const fabric::Subnet> subnet) {
  auto outdated = std::exchange(published_, std::move(subnet));
  if (!plan_->lost_trunks) endport_by_lid_.assign(plan_->routes->tables.top_lid().value + 1, {});
  for (const fabric::PortRef ref : plan_->changed.endports) {
    endport_by_lid_[plan_->topology->port(ref).lid.value] = ref;
  }
  watch_->follow(published_);
  for (Observer* observer : observers_) observer->on_publish(published_, plan_);
  destroy_in_background(surroundings_.scheduler, std::move(outdated));
}

void Manager::finish_programming() {
  Programming& job = *sweep_->programming;
  if (!job.halted) note_settled_nodes(job);
  if (!job.halted && client_->counters().sets != sweep_->sets_when_published) {
    return publish([this] { audit_programming(); });
  }
  audit_programming();
}

void Manager::audit_programming() {
  const auto faults = std::make_shared<std::vector<fabric::Fault>>();
  const auto work = [faults, plan = plan_, snapshot = snapshot_,
                     extent = *sweep_->programming->in_doubt, archivist = archivist_] {
    if (!snapshot->lost_trunks) archivist->cables().record(snapshot->topology);
    *faults = policy_faults(*plan, snapshot->inventory, extent);
  };
  const Programming& job = *sweep_->programming;
  const bool has_reached_all = !job.halted && job.failures.empty() && plan_->whole &&
                               plan_->inlets.empty() && snapshot_->faults.empty();
  if (has_reached_all) tenancy_->note_enforced(plan_->policy->shared_policy());
  save_in_background(work, [this, faults] { conclude_programming(*faults); });
}

void Manager::conclude_programming(const std::vector<fabric::Fault>& faults_of_policy) {
  Programming& job = *sweep_->programming;
  if (!job.halted) {
    completed_plan_ = plan_;
    if (plan_->awaits_lanes) requests_.rebalance = has_news_ = true;
    std::erase_if(out_of_touch_, [&](const Place& place) { return !plan_->manages(place); });
    if (sweep_->must_look_again) watch_->look();
    faults_.update(Fault::Topic::policy, faults_of_policy);
    watch_->recheck(job.to_recheck);
  } else {
    for (const fabric::PortRef ref : job.to_recheck) {
      scope_.places.emplace(job.topology().node(ref.node).guid, 0);
    }
  }
  doubt_nodes_out_of_hand(job);
  requests_.leave_lanes = job.has_met_other_lanes;
  scope_.add(job.changed);
  note_failures(job.failures);
  if (!job.failures.empty() || !job.changed.empty() || plan_->awaits_lanes)
    return end_sweep(Outcome::unfinished);
  is_at_rest_ = plan_->can_be_followed();
  if (is_at_rest_ && !plan_->lost_trunks) note_lids(*snapshot_, plan_->changed.endports);
  end_sweep(plan_->whole ? Outcome::up : Outcome::partly_up);
}

}  // namespace weft::sm
