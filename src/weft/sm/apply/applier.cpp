#include "weft/sm/apply/applier.hpp"

#include <cassert>

#include "weft/sm/apply/stages.hpp"

namespace weft::sm {
namespace {

/// Another master may set up the nodes that this one leaves out or cannot reach.
void doubt_nodes_out_of_hand(Programming& job) {
  for (const NodeIndex node : job.plan.changed.nodes) {
    for (const PortRef port : job.topology().sockets(node, 0)) {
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

Applier::Applier(Context& context, discover::Courier& courier, Inventory& inventory,
                 Transition transition, TimePoint paths_seen)
    : context_(context),
      master_(std::get<Master>(context.role)),
      transition_(std::move(transition)),
      job_{.courier = courier,
           .settings = context.settings,
           .ring = context.ring,
           .plan = *master_.plan,
           .inventory = inventory,
           .tables = *master_.tables,
           .out_of_touch = master_.out_of_touch,
           .taken_down = master_.taken_down,
           .published = master_.completed_plan.get()},
      stages_(list_stages()),
      paths_seen_(paths_seen),
      next_stage_(context.scheduler) {
  assert(job_.plan.topology->nodes().size() == inventory.nodes.size());
  assert(!job_.plan.lost_trunks || master_.completed_plan);
  job_.focus = choose_focus(job_);
  for (const NodeIndex node : job_.plan.changed.switches) {
    if (inventory.is_idle(node)) job_.idle_switches.insert(node);
  }
  job_.in_doubt =
      std::ranges::count(context.faults.open(), Fault::Topic::policy, &Fault::topic) == 0
          ? job_.plan.changed
          : fabric::Extent(job_.topology());
}

// Nothing is activated before what it relies on: a trunk has tables behind it before routes cross
// it, and a host has its partitions, its routes and an SA before it can send.
std::deque<Stage> Applier::list_stages() {
  const auto activate = [](LinkEnds ends) {
    return [=](Programming& job) { activate_links(job, ends); };
  };
  const auto write = [](const std::vector<routing::BlockWrite>& writes) {
    return [&writes](Programming& job) { write_blocks(job, writes); };
  };
  std::deque<Stage> stages{replace_former_m_keys};
  // The last master may have been writing while this one surveyed, however briefly.
  if (!master_.completed_plan) {
    stages.emplace_front([this](Programming& job) {
      confirm_switches(job);
      confirm_lost_trunks(job, context_.archivist->cables());
    });
  }
  if (job_.plan.lost_trunks)
    stages.emplace_front(
        [this](Programming& job) { confirm_last_hops(job, transition_.schedule); });
  const auto add = [&](const std::vector<Stage>& more) {
    stages.insert(stages.end(), more.begin(), more.end());
  };
  add({[this](Programming& job) {
    for (Observer* observer : context_.observers) observer->on_plan(job.plan, job.inventory);
  }});
  add(adaptive_stages(job_, context_.log));
  for (Reconciler* each : context_.reconcilers)
    add({[this, each](Programming&) { prepare(*each); }});
  // The reconcilers may have taken long enough for that master to activate a trunk.
  if (!master_.completed_plan)
    add({[this](Programming& job) { confirm_lost_trunks(job, context_.archivist->cables()); }});
  add({reset_unknown_links, program_local_endport, program_endports, program_switch_ports});
  add({program_fdr10, arm_links, confirm_armed_links, clear_above_tops, program_switch_info});
  for (Reconciler* each : context_.reconcilers) {
    add({[this, each](Programming& job) {
      if (job.must_prepare_again) prepare(*each);
    }});
  }
  add({[this](Programming& job) { master_.virtual_ports.remove_keys(job); }});
  add(partition_stages());
  add({program_idle_tables, write(transition_.before_activation)});
  const std::span steps(transition_.schedule.steps);
  const std::size_t early_steps = transition_.pauses_first ? 1 : 0;
  for (const auto& step : steps.first(early_steps)) add({write(step)});
  add({activate(LinkEnds::trunks)});
  for (const auto& step : steps.subspan(early_steps)) add({write(step)});
  add({program_remaining_blocks, [this](Programming&) { publish(); }});
  add({activate(LinkEnds::facing_hosts), activate(LinkEnds::hosts), reregister_clients});
  add({[this](Programming& job) { master_.virtual_ports.add_keys(job); }});
  return stages;
}

void Applier::prepare(Reconciler& reconciler) {
  const auto ready = [this, release = job_.courier.hold()](std::optional<Reconciler::Veto> veto) {
    if (veto) {
      if (veto->distrusted) context_.agenda.orders.wrong_tables.insert(*veto->distrusted);
      job_.changed.places.insert(fabric::place_of(job_.topology(), job_.inventory.local));
      job_.halted = true;
    }
    release();
  };
  reconciler.prepare(master_.plan, job_.inventory, job_.courier.unless_abandoned(ready));
}

void Applier::run(mad::Task done) {
  done_ = std::move(done);
  run_next_stage();
}

void Applier::run_next_stage() {
  if (stages_.empty() || job_.halted) {
    if (!job_.halted) note_settled_nodes(job_);
    doubt_nodes_out_of_hand(job_);
    if (!job_.halted && context_.client->counters().sets != sets_when_published_) publish();
    return std::exchange(done_, nullptr)();
  }
  if (context_.scheduler.now() - paths_seen_ > mad::kQuickestReplug) {
    confirm_switches(job_);
    return job_.courier.then([this] {
      paths_seen_ = context_.scheduler.now();
      run_next_stage();
    });
  }
  const Stage stage = std::move(stages_.front());
  stages_.pop_front();
  stage(job_);
  job_.courier.then([this] { next_stage_.start({}, [this] { run_next_stage(); }); });
}

void Applier::publish() {
  sets_when_published_ = context_.client->counters().sets;
  master_.publish(job_.inventory);
}

}  // namespace weft::sm
