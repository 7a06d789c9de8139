#pragma once

#include <memory>
#include <vector>

#include "weft/sa/core/dispatcher.hpp"
#include "weft/sa/paths/records.hpp"
#include "weft/sa/records/device_records.hpp"
#include "weft/sa/records/fabric_records.hpp"
#include "weft/sa/registry/alias_guids.hpp"
#include "weft/sa/registry/services.hpp"
#include "weft/sa/registry/subscriptions.hpp"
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
class Administrator final : public Desk {
 public:
  static Result<std::unique_ptr<Administrator>> open(const Surroundings& surroundings);
  Administrator(const Administrator&) = delete;
  Administrator& operator=(const Administrator&) = delete;
  ~Administrator() = default;

  /// The key that makes a request trusted. None, or a well-known one, makes none so.
  void set_key(Secret key) {
    dispatcher_->set_key(key);
    reporter_.set_key(key);
  }

  void publish(std::shared_ptr<const fabric::Subnet> subnet,
               std::shared_ptr<const policy::PortPolicy> policy, std::uint64_t prefix);
  void withdraw();
  void forward_trap(Lid sender, const wire::Notice& notice) { reporter_.forward(sender, notice); }

  /// Null while there is no subnet.
  const std::shared_ptr<const SubnetView>& view() const { return view_; }
  std::shared_ptr<const Registrations> registrations() const { return registry_.all(); }
  Counters counters() const { return dispatcher_->counters(); }

  void serve(wire::AttributeId attribute, std::initializer_list<wire::Method> methods,
             Handler& handler) override;
  void set_multicast(const MulticastSource& source) override;
  void complete(RequestId request, Answer answer) override;
  void announce_group(wire::TrapNumber trap, const Gid& mgid, PKey partition) override;

 private:
  Administrator(const Surroundings& surroundings, std::unique_ptr<Dispatcher> dispatcher);

  std::unique_ptr<Dispatcher> dispatcher_;
  std::vector<Handler*> handlers_;
  std::shared_ptr<const SubnetView> view_;
  Registry registry_;

  Reporter reporter_;

  FabricRecords fabric_records_;
  DeviceRecords device_records_;
  PathRecords path_records_;
  Services services_;
  Subscriptions subscriptions_;
  AliasGuids alias_guids_;
};

}  // namespace weft::sa
