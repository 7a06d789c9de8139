#pragma once

#include <memory>
#include <vector>

#include "weft/fabric/subnet.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/sm/plan/plan.hpp"
#include "weft/wire/notice.hpp"

namespace weft::sm {

enum class Phase { discover, plan, program };

struct SweepReport {
  enum class Outcome {
    up,           // every port that answers is Active, on verified routes
    partly_up,    // as far as it can be: something that answers had to be left out
    unfinished,   // the fabric changed or a write failed; another sweep follows
    failed,       // nothing could be planned; see `faults`
    standing_by,  // another manager has the fabric
  };

  Outcome outcome = Outcome::failed;
  /// Whether an operator should hear of it. Repeats and unstable cables are not news.
  bool is_news = false;
  bool was_full = false;
  mad::SmpCounters smps;
  std::shared_ptr<const Plan> plan;  // null if there is none
  std::vector<Fault> faults;         // all that are open
};

/// What a manager tells those around it. No call may destroy the manager.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_phase(Phase /*phase*/) {}

  /// This manager follows another as master. It compares the fabric with its policy once `done` is
  /// called, so this is the time to read the files again.
  virtual void on_take_over(const mad::Task& done) { done(); }

  /// A term as master begins. What has come from another's journal is to be read again now.
  virtual void on_recall() {}

  /// Another master has been at work unnoticed. No table can be trusted.
  virtual void on_foreign_writes() {}

  /// These endports, or with port 0 switches, have been reset, or are new.
  virtual void on_boots(const std::set<Place>& /*places*/) {}

  /// `plan` is about to be written.
  virtual void on_plan(const Plan& /*plan*/, const Inventory& /*inventory*/) {}

  /// The routes of `plan` are in the switches. This comes just before hosts are activated or told
  /// to register again, and once more when the sweep ends, if ports have changed since.
  virtual void on_publish(const std::shared_ptr<const fabric::Subnet>& /*subnet*/,
                          const std::shared_ptr<const Plan>& /*plan*/) {}

  /// The record of a virtual port has changed, at any time in a term. Either may be null.
  virtual void on_virtual_port(const VirtualHandle& /*before*/, const VirtualHandle& /*after*/) {}

  /// The manager has stopped being the only master. What it planned no longer holds.
  virtual void on_withdraw() {}

  virtual void on_sweep(const SweepReport& /*report*/) {}

  /// A trap, already repressed. It is untrusted, and may come in storms.
  virtual void on_trap(Lid /*sender*/, const wire::Notice& /*notice*/) {}
};

}  // namespace weft::sm
