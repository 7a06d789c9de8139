#pragma once

#include <memory>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "weft/fabric/fault_log.hpp"
#include "weft/sm/apply/reconciler.hpp"
#include "weft/sm/election/election.hpp"
#include "weft/sm/keys/key_guide.hpp"
#include "weft/sm/keys/neighbor_ledger.hpp"
#include "weft/sm/master.hpp"
#include "weft/sm/plan/transition.hpp"
#include "weft/sm/state/archivist.hpp"
#include "weft/sm/state/key_ring.hpp"
#include "weft/sm/sweep/admission.hpp"
#include "weft/sm/sweep/agenda.hpp"
#include "weft/sm/sweep/key_watch.hpp"
#include "weft/sm/sweep/link_health.hpp"
#include "weft/sm/tenancy/tenancy.hpp"
#include "weft/state/write_behind.hpp"

namespace weft::sm {

/// All of these must outlive the manager.
struct Surroundings {
  mad::Port& port;
  mad::Scheduler& scheduler;
  state::WriteBehind& storage;
  Log& log;
  FaultLog& faults;
};

/// Gets a sweep's plan in place of the applier. The arguments are valid while the manager lives.
using RehearsalTaker = std::function<void(const discover::Snapshot&, const TableState&, const Plan&,
                                          const Transition&)>;

/// A manager that is surveying in order to find out which of the other two it is.
struct Candidate {};
/// Between two surveys, a standby only polls the master, and watches the keys that it hands out.
using Standby = KeyWatch;

/// The last master whose journal this manager was in step with, and until when.
struct Followed {
  Lid master;
  TimePoint until;
};

/// What a manager keeps from one sweep to the next.
struct Context : Surroundings {
  Context(const Surroundings& surroundings, Settings given, mad::Task begin_sweep)
      : Surroundings(surroundings),
        settings(std::move(given)),
        virtual_ports(surroundings.storage),
        agenda(surroundings.scheduler, std::move(begin_sweep)) {}

  Master* master() { return std::get_if<Master>(&role); }
  const Master* master() const { return std::get_if<Master>(&role); }
  bool has_published() const { return master() != nullptr && master()->has_published(); }
  bool has_completed_plan() const { return master() != nullptr && master()->completed_plan; }
  /// One that was given no partition file would open a fabric that another has partitioned.
  bool may_take_office() const { return !tenancy->lacks_partition_file() || has_completed_plan(); }

  std::unique_ptr<discover::KeySource> survey_keys() const {
    return std::make_unique<KeyGuide>(ring, neighbors, election->own_guid());
  }

  /// Ends a term as master, if there is one. The next survey starts from nothing.
  void withdraw() {
    const bool has_planned = master() != nullptr && master()->plan;
    if (master() != nullptr) tenancy->end_term();
    role.emplace<Candidate>();
    base.reset();
    health.forget_failures();
    agenda.requests.balanced.reset();
    virtual_ports.end_term();
    for (const Fault::Topic topic : {Fault::Topic::policy, Fault::Topic::refusals,
                                     Fault::Topic::virtual_ports, Fault::Topic::virtual_keys})
      faults.update(topic, {});
    if (!has_planned) return;
    for (Observer* observer : observers) observer->on_withdraw();
    client->cancel_writes();
  }

  Settings settings;
  KeyRing ring;
  NeighborLedger neighbors;
  RehearsalTaker on_rehearsal;  // empty unless this is a dry run
  std::vector<Observer*> observers;
  std::vector<Reconciler*> reconcilers;  // which are observers too
  std::unique_ptr<mad::SmpClient> client;
  std::optional<Election> election;
  std::optional<Tenancy> tenancy;
  /// Background work shares it, and the loop leaves it alone while that runs.
  std::shared_ptr<Archivist> archivist;
  std::set<Place> drained;
  Followed followed;
  LinkHealth health;
  Admission admission;
  VirtualLedger virtual_ports;
  Agenda agenda;
  /// What the next survey starts from, or null for nothing.
  std::shared_ptr<const discover::Snapshot> base;
  /// The last that was believed, in any role. Changes of cabling are told against it.
  std::shared_ptr<const discover::Snapshot> history = std::make_shared<discover::Snapshot>();
  std::variant<Candidate, Standby, Master> role;
};

}  // namespace weft::sm
