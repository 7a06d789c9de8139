#pragma once

#include <memory>

#include "weft/sa/core/dispatcher.hpp"
#include "weft/sa/paths/records.hpp"
#include "weft/sa/records/device_reader.hpp"
#include "weft/sa/registry/alias_guids.hpp"
#include "weft/sa/registry/stored.hpp"
#include "weft/state/write_behind.hpp"

namespace weft::sa {

/// All of these must outlive the administrator.
struct Surroundings {
  mad::Port& port;
  mad::Scheduler& scheduler;
  Devices& devices;
  state::WriteBehind& storage;
  std::function<double()> wall_clock;  // seconds since 1970
  Log& log;
  /// Only the library can send a table without holding all of it.
  mad::Segmentation segmentation = mad::Segmentation::library;
};

/// The subnet administrator. It answers from the subnet last published, and is silent without one.
class Administrator {
 public:
  static Result<std::unique_ptr<Administrator>> open(const Surroundings& surroundings);

  /// The key that makes a request trusted. None, or a well-known one, makes none so.
  void set_key(Secret key) {
    dispatcher_->set_key(key);
    reporter_.set_key(key);
  }

  void publish(std::shared_ptr<const fabric::Subnet> subnet,
               std::shared_ptr<const policy::PortPolicy> policy, std::uint64_t prefix,
               std::shared_ptr<const fabric::VirtualDirectory> virtual_ports =
                   std::make_shared<const fabric::VirtualDirectory>());
  /// Call it for each change in that directory, from the start of a term.
  void note_virtual_port(VirtualHandle before, VirtualHandle after);
  void withdraw();
  /// Takes the registrations that have come from the master's journal in place of its own.
  void recall();
  void forward_trap(Lid sender, const wire::Notice& notice) { reporter_.forward(sender, notice); }

  /// Null while there is no subnet.
  const std::shared_ptr<const SubnetView>& view() const { return view_; }
  Counters counters() const { return dispatcher_->counters(); }

  /// `handler` answers for MCMemberRecord. `source` must stay alive while it can be called.
  void set_multicast(MulticastSource& source, const Handler& handler);
  /// Reports trap 66 or 67 to the subscribers in the group's partition.
  void announce_group(wire::TrapNumber trap, const Gid& mgid, PKey partition) {
    reporter_.announce_group(trap, mgid, partition);
  }

 private:
  Administrator(const Surroundings& surroundings, std::unique_ptr<Dispatcher> dispatcher);
  Moment now() const;
  void load_registry();

  Surroundings surroundings_;
  std::unique_ptr<Dispatcher> dispatcher_;
  MulticastSource* multicast_ = nullptr;
  std::shared_ptr<const SubnetView> view_;
  Registry registry_;
  Reporter reporter_;
  DeviceReader device_reader_;
  PathRecords path_records_;
  AliasGuids alias_guids_;
};

}  // namespace weft::sa
