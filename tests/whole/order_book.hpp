#pragma once

#include <deque>
#include <map>

#include "support/managed_fabric.hpp"

namespace weft::test {

struct World;

/// The two partitions that are only ever changed at run time.
inline constexpr std::array kRunTimePartitions{PKey(3), PKey(4)};

inline bool is_run_time_key(PKey key) {
  return std::ranges::count(kRunTimePartitions, partition_of(key)) != 0;
}

/// Gives masters the operator's drains and changes of tenants, and judges what becomes of them.
///
/// A change that is acknowledged is on the master's disk. It is never lost, unless another master
/// decided on the same port, partition or part while the two were apart, and that is reported. A
/// removal or a drain is not lost even then.
class OrderBook {
 public:
  explicit OrderBook(World& world) : world_(world) {}

  // None of these waits for the outcome.
  void set_member(ManagerHost& master, Guid port, PKey partition, bool is_member);
  void set_drained(ManagerHost& master, const fabric::Place& part, bool is_drained);
  /// Restores all that is drained, and removes all members.
  void undo_all(ManagerHost& master);

  bool is_empty() const { return attempts_.empty(); }
  bool is_waiting() const;
  /// False if it was never asked for, or every manager has stored a later removal.
  bool may_gain(Guid port, PKey partition) const;

  /// What this master has lost, or nothing. It must have met every manager that survives.
  std::string find_loss(const ManagerHost& master) const;
  /// A port whose keys differ from the master's orders, or nothing.
  std::string find_unenforced(const ManagerHost& master) const;

 private:
  using Subject = std::pair<orders::Topic, state::Key>;

  struct Attempt {
    const ManagerHost* master = nullptr;
    std::size_t run = 0;  // of that manager
    bool is_set = false;  // a member, or drained
    bool has_ended = false;
    bool is_acknowledged = false;
    bool is_known_to_all = false;
  };

  void give(ManagerHost& master, const Subject& subject, bool is_set,
            const console::Command& command);
  void judge_acknowledged(const Subject& subject, Attempt& attempt);
  bool was_loss_reported(const Subject& subject) const;

  World& world_;
  std::map<Subject, std::deque<Attempt>> attempts_;
};

}  // namespace weft::test
