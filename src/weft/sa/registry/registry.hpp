#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "weft/base/log.hpp"
#include "weft/mad/address.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sa/core/subnet_view.hpp"
#include "weft/wire/sa_services.hpp"

namespace weft::sa {

struct Service {
  wire::ServiceRecord record;
  TimePoint expiry = TimePoint::max();
  /// The record has only a hash of its ServiceKey, which came from a master that could not send it.
  bool is_key_hashed = false;

  static wire::ServiceKey hash_of(const wire::ServiceKey& key);
  bool has_key(const wire::ServiceKey& key) const {
    return record.key() == (is_key_hashed ? hash_of(key) : key);
  }
};

struct Subscription {
  wire::InformInfo info;
  std::uint16_t enumeration = 0;
  Secret sa_key;         // that it was made with; it is trusted while that key is
  mad::Address address;  // but for the LID, which is the port's at the time
};

/// What one port has registered.
struct Registered {
  Guid port;
  std::vector<Service> services;
  std::vector<Subscription> subscriptions;
  std::map<std::uint8_t, Guid> aliases;  // by index in the port's GUID table
  /// The indexes whose aliases were forgotten while the port was away. It may still hold them, and
  /// must not bring them back: they may be another's by then.
  std::set<std::uint8_t> forgotten_aliases;

  bool empty() const {
    return services.empty() && subscriptions.empty() && aliases.empty() &&
           forgotten_aliases.empty();
  }
};

/// In order of port GUID. The entries are immutable, so tables and saves can share them.
using Registrations = std::vector<std::shared_ptr<const Registered>>;

/// All that hosts have registered, by port.
class Registry {
 public:
  /// A port's entry outlasts a reboot or a changed cable, but not two checks in a row without it.
  static constexpr Duration kAbsenceCheckInterval = std::chrono::hours(1);

  Registry(mad::Scheduler& scheduler, Log& log);

  void on_change(std::function<void()> listener) { on_change_ = std::move(listener); }

  /// Valid until the next change.
  const Registered& of(Guid port) const;
  /// To change and put back.
  Registered copy_of(Guid port) const;
  /// An entry that has become empty is removed.
  void put(Registered entry);

  std::shared_ptr<const Registrations> all() const;
  std::shared_ptr<const AliasOwners> alias_owners() const { return alias_owners_; }
  const std::set<Guid>& subscribers() const { return subscribers_; }

  /// Null while there is no subnet, during which no port counts as absent.
  void set_view(std::shared_ptr<const SubnetView> view);

  /// Logs, once for each port and kind, that a quota refused something.
  void note_quota(const Party& port, std::size_t quota, std::string_view things);

 private:
  void forget_the_absent();

  Log& log_;
  std::function<void()> on_change_;
  std::shared_ptr<const SubnetView> view_;
  std::map<Guid, std::shared_ptr<const Registered>> ports_;
  mutable std::shared_ptr<const Registrations> all_;  // null after a change
  std::shared_ptr<AliasOwners> alias_owners_ = std::make_shared<AliasOwners>();
  std::set<Guid> subscribers_;
  std::set<Guid> absent_at_last_check_;
  std::set<std::pair<Lid, std::string_view>> quotas_noted_;
  mad::Timer absence_timer_;
};

}  // namespace weft::sa
