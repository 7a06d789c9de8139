#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "weft/mad/scheduler.hpp"
#include "weft/sim/network/transport.hpp"
#include "weft/wire/notice.hpp"

namespace weft::sim {

/// Sends each endport's traps to its manager, and repeats them until they are repressed.
/// A port holds one trap of each number: a newer one follows once that is repressed.
class Traps {
 public:
  Traps(mad::Scheduler& scheduler, Transport& transport)
      : scheduler_(scheduler), transport_(transport) {}

  void link_state_changed(Device& device);
  /// Traps 129 to 131.
  void port_error(DevicePort& port, wire::TrapNumber number);
  /// Trap 144. `details` needs only the flags of what changed.
  void local_change(DevicePort& endport, wire::LocalChangeDetails details = {});
  void system_guid_changed(DevicePort& endport);
  void bad_m_key(DevicePort& endport, const Packet& packet);
  /// These also count the violation in PortInfo.
  void bad_p_key(DevicePort& port, const Envelope& packet);
  void bad_q_key(DevicePort& endport, const Envelope& packet);

  /// `details` needs neither the LID nor the number.
  void about_vports(DevicePort& host, wire::VPortTrap number, wire::VPortDetails details);

  void repress(const DevicePort& endport, std::uint64_t transaction_id);
  void forget(const Device& device);

 private:
  using Key = std::pair<PortRef, wire::TrapNumber>;

  struct Pending {
    Pending(mad::Scheduler& scheduler, DevicePort& sender) : endport(sender), timer(scheduler) {}

    DevicePort& endport;
    wire::Notice notice;
    std::uint64_t transaction_id = 0;
    bool sent = false;
    bool raised_again = false;
    mad::Timer timer;
  };

  void raise(DevicePort& endport, wire::TrapNumber number, const wire::NoticeDetails& details);
  void raise_bad_key(DevicePort& endport, wire::TrapNumber number,
                     const wire::BadKeyDetails& details);
  void start(Pending& trap);
  void send(Pending& trap);

  mad::Scheduler& scheduler_;
  Transport& transport_;
  std::map<Key, Pending> pending_;
  std::uint32_t last_transaction_id_ = 0;
};

/// One more, stopping at the most that PortInfo's violation counters hold.
constexpr std::uint16_t one_more_violation(std::uint16_t count) {
  return count == 0xFFFF ? count : static_cast<std::uint16_t>(count + 1);
}

}  // namespace weft::sim
