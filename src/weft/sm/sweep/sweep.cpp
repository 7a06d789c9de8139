#include "weft/sm/sweep/sweep.hpp"

#include <algorithm>
#include <cassert>

#include "weft/base/text.hpp"
#include "weft/sm/apply/policy_faults.hpp"
#include "weft/sm/apply/stages.hpp"
#include "weft/sm/keys/key_choice.hpp"
#include "weft/sm/plan/silent_regions.hpp"
#include "weft/sm/sweep/notes.hpp"
#include "weft/sm/tenancy/found_keys.hpp"

namespace weft::sm {
namespace {

constexpr Duration kProgressInterval = std::chrono::seconds(1);

// However often the master changes keys, a standby surveys for only this share of the time.
constexpr int kStandbyRestPerSurvey = 10;
Fault own_link_is_down() { return {"the manager's own link is down.", "Check its cable."}; }

mad::SmpCounters operator-(const mad::SmpCounters& a, const mad::SmpCounters& b) {
  return {a.gets - b.gets, a.sets - b.sets, a.retries - b.retries, a.timeouts - b.timeouts};
}

}  // namespace

Sweep::Sweep(Context& context, std::function<void(SweepReport)> done)
    : context_(context),
      done_(std::move(done)),
      began_(context.scheduler.now()),
      report_{.smps = context.client->counters()},
      courier_(std::in_place, *context.client),
      guard_(
          *context.client,
          [&context](const auto& path) {
            return key_along(context.ring, context.history->inventory, path);
          },
          [this] { lose_contact(own_link_is_down()); }),
      progress_timer_(context.scheduler) {
  courier_->note_age_of_paths();
  if (context.has_completed_plan() || !context.ring.has_former_keys()) guard_.check_stalled_paths();
  advance(Step::survey);
}

// Each step calls what it is given when it is done, or else ends the sweep.
void Sweep::advance(Step step) {
  switch (step) {
    case Step::survey: return survey(to(Step::assemble));
    case Step::assemble: return assemble(to(Step::admit));
    case Step::admit: return admit(to(Step::store_neighbors));
    case Step::store_neighbors: return store_neighbors(to(Step::guard_partitions));
    case Step::guard_partitions: return guard_partitions(to(Step::elect));
    case Step::elect: return elect(to(Step::take_role));
    case Step::take_role: return take_role(to(Step::recall));
    case Step::recall: return recall(to(Step::read_keys));
    case Step::read_keys: return read_keys(to(Step::inspect_keys));
    case Step::inspect_keys: return inspect_keys(to(Step::find_adaptive), to(Step::stand_by));
    case Step::stand_by: return stand_by();
    case Step::find_adaptive: return find_adaptive(to(Step::read_tables));
    case Step::read_tables: return read_tables(to(Step::confirm_election));
    case Step::confirm_election: return confirm_election(to(Step::plan));
    case Step::plan: return plan(to(Step::accept_plan));
    case Step::accept_plan: return accept_plan(to(Step::apply));
    case Step::apply: return applier_->run(to(Step::audit));
    case Step::audit: return audit(to(Step::conclude));
    case Step::conclude: return conclude();
  }
}

void Sweep::survey(mad::Task next) {
  Agenda::Orders orders = std::exchange(context_.agenda.orders, {});
  const std::shared_ptr<const discover::Snapshot> base = std::exchange(context_.base, nullptr);
  report_.was_full = !base || orders.scope.everything;
  if (!report_.was_full) courier_->doubt_each_path_once();
  if (!base) context_.tenancy->lose_sight();
  if (!base) context_.virtual_ports.lose_sight();
  if (Master* term = context_.master()) {
    for (const Lid sender : orders.unknown_senders) {
      if (const PortRef endport = term->find_endport(sender))
        orders.scope.places.emplace(term->published().topology->node(endport.node).guid, 0);
    }
    if (!base) term->tables->distrust_all();
    for (const Guid guid : orders.wrong_tables) term->tables->distrust(guid);
    if (std::exchange(term->is_at_rest, false) && !report_.was_full && orders.wrong_tables.empty())
      followed_ = base;
  } else {
    context_.role.emplace<Candidate>();
  }
  enter(Phase::discover);
  orders.scope.ignored = context_.health.ignored(began_);
  const auto on_found = [this, next = std::move(next)](Result<Inventory> found) {
    was_too_hasty_ = survey_->was_too_hasty();
    survey_.reset();
    if (!found) return lose_contact({found.error().message});
    snapshot_->inventory = std::move(*found);
    next();
  };
  survey_.emplace(*context_.client, context_.survey_keys(), base.get(), orders.scope, on_found,
                  [this](const Place& port) { return context_.archivist->cables().far_end(port); });
}

void Sweep::assemble(mad::Task next) {
  in_background(
      [results = results_, snapshot = snapshot_, history = context_.history, followed = followed_,
       neighbors = context_.ring.needs_guids() ? context_.neighbors.known() : nullptr] {
        *snapshot = discover::assemble_snapshot(std::move(snapshot->inventory), followed.get());
        results->oddities = find_oddities(*snapshot);
        results->changes = find_cabling_changes(*history, *snapshot);
        if (neighbors) results->new_cables = find_new_cables(*neighbors, *snapshot);
      },
      std::move(next));
}

void Sweep::admit(const mad::Task& next) {
  context_.base = snapshot_;
  const bool has_waited =
      context_.client->counters().timeouts != report_.smps.timeouts && is_stale();
  // A manager that started while this one's own link was down could not see it, and may be master.
  const Inventory& before = context_.history->inventory;
  const bool was_away = context_.has_completed_plan() && before.port(before.local).is_active() &&
                        !snapshot_->inventory.port(snapshot_->inventory.local).is_active();
  bool is_believed =
      (!(has_had_rival() || was_away) || report_.was_full) &&
      context_.admission.admits_oddities(std::move(results_->oddities), report_.was_full);
  const bool is_new_master = context_.election->state() == wire::SmState::master &&
                             !context_.on_rehearsal && !(context_.master() && master().plan);
  const bool may_take_over =
      is_new_master || context_.election->state() == wire::SmState::discovering;
  if (is_believed && !context_.admission.admits_age(has_waited && may_take_over)) {
    if (!is_new_master) context_.base.reset();
    is_believed = false;
  }
  if (!is_believed) {
    context_.agenda.orders.scope.everything = true;
    return end(Outcome::unfinished);
  }
  destroy_in_background(context_.scheduler, std::exchange(context_.history, snapshot_));
  note_cabling_changes(context_, results_->changes, snapshot_->topology);
  context_.faults.update(Fault::Topic::discovery, snapshot_->faults);
  if (!snapshot_->lost_trunks)
    context_.faults.update(Fault::Topic::keys, foreign_m_key_faults(*snapshot_, context_.ring));
  if (has_contact()) next();
}

// A port's GUID is on disk before the port gets a key that hides it.
void Sweep::store_neighbors(mad::Task next) {
  if (!context_.neighbors.learn(results_->new_cables)) return next();
  in_background([journal = context_.storage.journal()] { std::ignore = journal->flush(); },
                std::move(next));
}

// While this master was cut off, too briefly to notice, another may have come and gone.
bool Sweep::has_had_rival() {
  if (!context_.has_completed_plan()) return false;
  const Lid own = own_lid(*snapshot_, context_.archivist->lids());
  const auto names_another = [&](NodeIndex node) {
    const Lid named = snapshot_->inventory.port({node, 0}).info.master_sm_lid();
    return named && named != own && snapshot_->inventory.answers({node, 0}) &&
           master().completed_plan->manages(fabric::place_of(snapshot_->topology, {node, 0}));
  };
  if (std::ranges::none_of(snapshot_->changed.switches, names_another)) return false;
  master().tables->distrust_all();
  context_.virtual_ports.lose_sight();
  for (Observer* observer : context_.observers) observer->on_foreign_writes();
  return true;
}

bool Sweep::has_contact() {
  const Inventory& inventory = snapshot_->inventory;
  const PortRef first_hop = inventory.local.number == 0
                                ? inventory.local
                                : snapshot_->topology.port(inventory.local).peer;
  if (first_hop && inventory.answers(first_hop)) return true;
  if (context_.has_published() && inventory.port(inventory.local).is_active()) {
    // A silent switch passes on no SMP, but hosts still reach the SA through it. Another manager
    // may take over meanwhile, so this one writes nothing until it has been elected again.
    context_.election->step_back();
    master().watch.follow(nullptr);
    context_.base.reset();
    give_up(
        {"nothing answers at the other end of the manager's own cable, so nothing is repaired; the "
         "SA goes on answering from what it last knew.",
         "Check that device."});
  } else {
    lose_contact(inventory.port(inventory.local).is_up()
                     ? Fault{"nothing answers at the other end of the manager's own cable.",
                             "Check that device."}
                     : own_link_is_down());
  }
  return false;
}

// The election has to know beforehand whether this manager may take office.
void Sweep::guard_partitions(mad::Task next) {
  if (context_.master() && context_.election->state() != wire::SmState::master) {
    context_.withdraw();
    context_.base = snapshot_;
  }
  if (context_.tenancy->has_partition_file() || context_.has_completed_plan()) return next();
  read_keys([this, next = std::move(next)] {
    compare_keys(true);
    if (context_.election->state() != wire::SmState::master || may_stay()) next();
  });
}

void Sweep::elect(mad::Task next) {
  if (context_.on_rehearsal) return next();
  if (snapshot_->lost_trunks && context_.election->may_write() &&
      !context_.election->shows_newcomer(*snapshot_)) {
    context_.election->update_paths(*snapshot_);
    return next();
  }
  context_.election->review(
      snapshot_, began_, courier_->unless_abandoned([this, next = std::move(next)] {
        context_.election->may_write() && context_.election->suspects_unseen_manager()
            ? end(Outcome::unfinished)
            : next();
      }));
}

void Sweep::take_role(mad::Task next) {
  if (!may_stay()) return;
  if (context_.election->may_write()) {
    context_.tenancy->set_in_step(false);
    if (!context_.master()) context_.role.emplace<Master>(context_);
    if (!master().plan)
      master().m_keys =
          choose_scheme(context_.ring, *snapshot_, context_.election->other_schemes());
    for (Observer* observer : context_.observers) {
      if (context_.tenancy->follows_another()) observer->on_take_over(courier_->hold());
    }
    return courier_->then(std::move(next));
  }
  if (context_.election->state() == wire::SmState::discovering) return end(Outcome::unfinished);
  if (context_.master()) context_.withdraw();
  context_.tenancy->follow_another();
  next();
}

void Sweep::recall(mad::Task next) {
  if (context_.master() && master().plan) return next();
  for (Observer* observer : context_.observers) {
    if (context_.master()) observer->on_recall();
  }
  const state::Journal& journal = *context_.storage.journal();
  // A record that cannot be read is left out.
  if (context_.master() && journal.is_mirrored(VirtualLedger::kKind))
    std::ignore = context_.virtual_ports.load();
  if (!journal.is_mirrored(LidLedger::kKind) && !journal.is_mirrored(CableLedger::kKind))
    return next();
  in_background([archivist = context_.archivist] { archivist->recall(); }, std::move(next));
}

void Sweep::read_keys(mad::Task next) {
  const auto on_failure = [this](PortRef port, const mad::Failure& failure) {
    unreadable_.try_emplace(port, "read its P_Keys", failure);
  };
  newly_read_ =
      read_unknown_keys(*courier_, *snapshot_,
                        context_.health.exclusions(context_.scheduler.now()).barred, on_failure);
  if (context_.master() && context_.tenancy->may_have_missed_reload())
    booting_ = read_former_keys(*courier_, *snapshot_, context_.archivist->cables(), on_failure);
  // A standby that is in step has them from the journal.
  if (context_.master() || !context_.tenancy->is_in_step()) {
    context_.virtual_ports.survey(*courier_, *snapshot_, context_.archivist->cables(),
                                  context_.tenancy->policy()->options.virtualization);
  }
  courier_->then([this, next = std::move(next)] {
    context_.virtual_ports.doubt_holders(*courier_, *snapshot_);
    courier_->then(next);
  });
}

void Sweep::compare_keys(bool as_master) {
  context_.virtual_ports.settle_duplicates();
  snapshot_->virtual_adapters = context_.virtual_ports.directory()->all();
  context_.tenancy->inspect(*snapshot_, newly_read_, context_.virtual_ports.take_newcomers(),
                            own_lid(*snapshot_, context_.archivist->lids()),
                            {as_master, context_.election->follows_trusted_master()});
}

bool Sweep::may_stay() {
  if (context_.may_take_office() || context_.election->has_master_to_follow()) return true;
  context_.election->abstain();
  context_.withdraw();
  context_.faults.update(Fault::Topic::takeover, {});
  save_in_background(
      [] {},
      [this] {
        give_up({"it has had partitions, and this manager has no partition file.",
                 "Name that file with -P, or give all managers one secret sm_key so that "
                 "this one can follow the master. To open the fabric, name one that says "
                 "\"Default=0x7fff, ipoib : ALL=full ;\"."});
      });
  return false;
}

void Sweep::inspect_keys(const mad::Task& as_master, const mad::Task& as_standby) {
  const bool is_master = context_.master() != nullptr;
  compare_keys(is_master);
  if (!may_stay()) return;
  context_.tenancy->narrow_to_former_keys(*snapshot_, booting_);
  // One that may be about to follow the journal reports with Manager::note_following().
  if (!context_.election->has_master_to_follow())
    context_.faults.update(Fault::Topic::takeover, context_.tenancy->faults(is_master));
  is_master ? as_master() : as_standby();
}

// A standby notes the LIDs and the cables, for ports that are reset or silent when it takes over.
void Sweep::stand_by() {
  context_.faults.update(Fault::Topic::plan, {});
  expect_present_keys(context_.ring, *snapshot_);
  const auto work = [snapshot = snapshot_, archivist = context_.archivist] {
    archivist->cables().record(snapshot->topology);
    archivist->lids().record(snapshot->topology, [&](PortRef endport) {
      return snapshot->inventory.carries_traffic(endport);
    });
  };
  save_in_background(work, [this] {
    context_.role.emplace<Standby>(*context_.client, snapshot_,
                                   kStandbyRestPerSurvey * (context_.scheduler.now() - began_),
                                   [&context = context_] {
                                     if (!context.tenancy->is_in_step()) context.agenda.request();
                                   });
    context_.base.reset();
    end(Outcome::standing_by);
  });
}

void Sweep::find_adaptive(mad::Task next) {
  TableState& tables = *master().tables;
  tables.reconcile(*snapshot_);
  if (!snapshot_->lost_trunks && !can_plan_around_silence(*snapshot_, tables)) {
    // One that tells its GUID and then falls silent would be met again by every survey.
    for (const NodeIndex node : snapshot_->topology.switches()) {
      if (snapshot_->inventory.port({node, 0}).own_trouble == fabric::Trouble::no_answer)
        note_unreadable_table(node, {mad::Failure::Kind::timeout});
    }
    note_failures(context_, unreadable_, *snapshot_);
    context_.base.reset();
    return end(Outcome::unfinished);
  }
  find_adaptive_switches(*courier_, *snapshot_, tables,
                         context_.health.exclusions(context_.scheduler.now()).barred,
                         std::bind_front(&Sweep::note_unreadable_table, this));
  courier_->then([this, next = std::move(next)] {
    // A running manager leaves such a switch out, like any other whose table cannot be read.
    if (master().plan || master().tables->count(Forwarding::private_lfts) == 0) return next();
    give_up(
        {"switches forward by private LFTs, as NVIDIA's manager sets them up for Dragonfly+, "
         "and weft cannot take those over.",
         "Run that manager once with routing_engine updn, or reboot the switches."});
  });
}

void Sweep::note_unreadable_table(NodeIndex node, const mad::Failure& failure) {
  unreadable_.try_emplace({node, 0}, "read its table", failure);
}

// No order of writes is safe around a table that is not known.
void Sweep::read_tables(mad::Task next) {
  std::set<Place> skipped = context_.health.exclusions(context_.scheduler.now()).barred;
  for (const auto& [port, failure] : unreadable_)
    skipped.insert(fabric::place_of(snapshot_->topology, port));
  read_unknown_blocks(*courier_, *snapshot_, *master().tables, skipped,
                      std::bind_front(&Sweep::note_unreadable_table, this));
  courier_->then([this, next = std::move(next)] {
    if (unreadable_.empty()) return next();
    note_failures(context_, unreadable_, *snapshot_);
    end(Outcome::unfinished);
  });
}

// While a new master was reading through timeouts, another may have been elected, and be writing.
void Sweep::confirm_election(mad::Task next) {
  if (master().plan || !is_stale() || context_.on_rehearsal) return next();
  context_.election->review(
      snapshot_, began_, courier_->unless_abandoned([this, next = std::move(next)] {
        if (context_.election->may_write() && !context_.election->suspects_unseen_manager())
          return next();
        end(Outcome::unfinished);
      }));
}

void Sweep::plan(mad::Task next) {
  enter(Phase::plan);
  Exclusions exclusions = context_.health.exclusions(context_.scheduler.now());
  exclusions.avoided.insert(context_.drained.begin(), context_.drained.end());
  context_.tenancy->note_programming();
  if (context_.agenda.requests.rebalance) master().stop_balancing();
  const auto work = [results = results_, exclusions, snapshot = snapshot_,
                     settings = context_.settings, policy = context_.tenancy->policy(),
                     archivist = context_.archivist, state = context_.tenancy->record(),
                     tables = master().tables, cache = master().cache, previous = master().plan,
                     requests = std::exchange(context_.agenda.requests, {})] {
    const PlanInput input{
        *snapshot,     settings, policy,         exclusions, archivist->lids(), archivist->cables(),
        state.history, *tables,  previous.get(), requests,   cache.get()};
    // A LID is on disk before it is in a port, and the disk can work while routes are found.
    results->plan = make_plan(input, [&](const Plan& plan) {
      if (!plan.lost_trunks) archivist->lids().record(*plan.topology);
      results->saved = archivist->save(state);
    });
    if (results->plan)
      results->transition =
          plan_transition(*results->plan, *snapshot, *tables, previous.get(), cache.get());
  };
  in_background(work, std::move(next));
}

void Sweep::accept_plan(const mad::Task& next) {
  if (!results_->plan) return give_up({results_->plan.error().message});
  context_.storage.report();
  // If the disk was full before this start too, a policy may have been written but never stored.
  if (!results_->saved && !master().plan && !results_->plan->inlets.empty() &&
      context_.tenancy->record().history.size() > 1) {
    context_.tenancy->forget_history();
    return end(Outcome::unfinished);
  }
  results_->plan->m_keys = {master().m_keys, protection_level(context_.settings, master().m_keys),
                            results_->saved.has_value()};
  report_.plan = std::make_shared<const Plan>(std::move(*results_->plan));
  context_.faults.update(Fault::Topic::plan, report_.plan->faults);
  explain_plan(context_.log, *report_.plan, master().plan.get(), results_->transition);
  explain_new_lids(context_.log, *report_.plan, master().plan.get(), *snapshot_);
  master().plan = report_.plan;
  if (context_.on_rehearsal)
    return context_.on_rehearsal(*snapshot_, *master().tables, *report_.plan, results_->transition);
  if (report_.plan->routed_topology) master().balance();
  enter(Phase::program);
  applier_.emplace(context_, *courier_, snapshot_->inventory, std::move(results_->transition),
                   began_);
  next();
}

void Sweep::audit(mad::Task next) {
  const Programming& job = applier_->job();
  if (!job.halted && job.failures.empty() && job.plan.whole && job.plan.inlets.empty() &&
      snapshot_->faults.empty() && !master().virtual_ports.has_lagging_ports())
    context_.tenancy->note_enforced(job.plan.policy->shared_policy());
  save_in_background(
      [results = results_, plan = report_.plan, snapshot = snapshot_, extent = job.in_doubt,
       archivist = context_.archivist] {
        if (!snapshot->lost_trunks) archivist->cables().record(snapshot->topology);
        results->faults_of_policy = policy_faults(*plan, snapshot->inventory, extent);
        results->refusals = describe_refusals(*plan, snapshot->inventory);
      },
      std::move(next));
}

bool Sweep::follow_m_keys() {
  if (snapshot_->lost_trunks) return true;
  context_.election->update_paths(*snapshot_);
  context_.faults.update(Fault::Topic::keys, foreign_m_key_faults(*snapshot_, context_.ring));
  const PortRef local = snapshot_->inventory.local;
  if (!applier_->job().failures.contains(local) ||
      !context_.ring.is_foreign(snapshot_->inventory.port(local)))
    return true;
  // As master it would keep a manager that has the key standing by.
  lose_contact(
      {"the manager's own port has an M_Key that it does not know.", "Give it that m_key."});
  return false;
}

void Sweep::conclude() {
  if (!follow_m_keys()) return;
  const Programming& job = applier_->job();
  const Plan& plan = job.plan;
  Agenda& agenda = context_.agenda;
  if (job.halted) {
    for (const PortRef ref : job.to_recheck)
      agenda.orders.scope.places.emplace(job.topology().node(ref.node).guid, 0);
  } else {
    master().completed_plan = report_.plan;
    if (plan.awaits_lanes) agenda.requests.rebalance = agenda.has_news = true;
    std::erase_if(master().out_of_touch, [&](const Place& place) { return !plan.manages(place); });
    context_.faults.update(Fault::Topic::policy, results_->faults_of_policy);
    if (results_->refusals) context_.faults.update(Fault::Topic::refusals, *results_->refusals);
    if (was_too_hasty_) master().watch.look();
    master().watch.recheck(job.to_recheck);
    if (plan.lost_trunks && !plan.lost_trunks->empty()) master().audit_routes_soon();
  }
  agenda.requests.leave_lanes = job.has_met_other_lanes;
  agenda.orders.scope.add(job.changed);
  note_failures(context_, job.failures, *snapshot_);
  if (!job.failures.empty() || !job.changed.empty() || plan.awaits_lanes)
    return end(Outcome::unfinished);
  assert(!job.halted);
  master().is_at_rest = plan.can_be_followed() && catch_up_with_writes(*snapshot_, job.focus);
  // A write has changed the rate of a link. The rebuild for that is not left to the next repair,
  // unless it would meet the same again.
  const bool is_surprised = plan.can_be_followed() && !master().is_at_rest;
  if (!std::exchange(master().was_surprised, is_surprised) && is_surprised) agenda.request();
  end(plan.whole ? Outcome::up : Outcome::partly_up);
}

void Sweep::in_background(mad::Task work, mad::Task done) {
  context_.agenda.hold();
  context_.scheduler.run_in_background(
      std::move(work),
      [release = context_.agenda.releaser(), done = courier_->unless_abandoned(std::move(done))] {
        release();
        done();
      });
}

void Sweep::save_in_background(mad::Task work, mad::Task done) {
  in_background(
      [work = std::move(work), archivist = context_.archivist, state = context_.tenancy->record()] {
        work();
        std::ignore = archivist->save(state);
      },
      [this, done = std::move(done)] {
        context_.storage.report();
        done();
      });
}

void Sweep::enter(Phase phase) {
  for (Observer* observer : context_.observers) observer->on_phase(phase);
  progress_timer_.start(kProgressInterval, [this, phase] { show_progress(phase); });
}

void Sweep::show_progress(Phase phase) {
  const mad::SmpCounters smps = context_.client->counters() - report_.smps;
  if (phase == Phase::plan) {
    context_.log.progress("Routing {}",
                          count_of(snapshot_->topology.switches().size(), "switch", "switches"));
  } else {
    context_.log.progress("{}: {} so far", phase == Phase::discover ? "Discovering" : "Programming",
                          count_of(smps.gets + smps.sets, "SMP"));
  }
  progress_timer_.start(kProgressInterval, [this, phase] { show_progress(phase); });
}

// While this manager is cut off, another may take its place and go again.
void Sweep::lose_contact(const Fault& why) {
  // No reply may be acted on once the term that it belongs to has ended.
  survey_.reset();
  applier_.reset();
  courier_.reset();
  context_.election->step_back();
  context_.tenancy->lose_contact();
  context_.followed = {};
  context_.withdraw();
  give_up(why);
}

void Sweep::give_up(const Fault& why) {
  context_.faults.update(Fault::Topic::plan,
                         {{"The subnet cannot be managed: " + why.text, why.remedy}});
  end(Outcome::failed);
}

void Sweep::end(Outcome outcome) {
  report_.outcome = outcome;
  report_.smps = context_.client->counters() - report_.smps;
  std::exchange(done_, nullptr)(std::move(report_));
}

}  // namespace weft::sm
