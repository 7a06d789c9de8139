#pragma once

#include <optional>
#include <vector>

#include "weft/base/lifetime.hpp"
#include "weft/host/local_ports.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/wire/smp.hpp"

namespace weft::host {

/// A copy of a local port's LID, P_Keys and GIDs. Reading them from sysfs takes some 170 calls to
/// the firmware, so it happens in the background, and only when there is a reason.
class PortTables {
 public:
  /// Reads the GIDs before it returns.
  PortTables(mad::Scheduler& scheduler, LocalPort port);

  const LocalPort& port() const { return copy_.port; }
  const std::vector<Gid>& gids() const { return copy_.gids; }
  Duration age() const { return scheduler_.now() - read_at_; }

  /// Reads the few files of the status, and blocks meanwhile. A port that has gone is Down.
  mad::PortStatus read_status();

  /// Something was not in the copy. It is then in doubt until it has been read again, unless that
  /// has just been tried in vain.
  void note_miss();
  /// The same, if a reply to an SMP is from this port and contradicts the copy.
  void note_smp_reply(Lid sender, const wire::Smp& reply);
  /// Reads again, with no doubt meanwhile.
  void refresh_if_old();

  bool is_in_doubt() const { return awaiting_this_read_ || awaiting_next_read_; }
  /// Only while in doubt. Tasks run in order; they are dropped if too many wait.
  void when_read(mad::Task task);

 private:
  struct Copy {
    LocalPort port;
    std::vector<Gid> gids;
  };

  bool contradicts(const wire::Smp& reply) const;
  void doubt();
  void start_reading();
  void on_read(std::optional<Copy> fresh);

  mad::Scheduler& scheduler_;
  Copy copy_;
  TimePoint read_at_;
  TimePoint calm_until_;
  bool is_reading_ = false;
  std::optional<std::vector<mad::Task>> awaiting_this_read_;
  std::optional<std::vector<mad::Task>> awaiting_next_read_;
  mad::Timer late_doubt_;
  Lifetime lifetime_;
};

}  // namespace weft::host
