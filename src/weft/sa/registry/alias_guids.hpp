#pragma once

#include <tsl/robin_set.h>

#include <cstdint>
#include <memory>
#include <set>
#include <utility>

#include "weft/sa/core/devices.hpp"
#include "weft/sa/core/dispatcher.hpp"
#include "weft/sa/registry/registry.hpp"
#include "weft/sa/registry/reporter.hpp"

namespace weft::sa {

/// GUIDInfoRecord: the further GUIDs of a port, one for each of its virtual functions. The registry
/// says what a port should have, and the manager writes that to its GUID table.
class AliasGuids {
 public:
  AliasGuids(Dispatcher& dispatcher, Registry& registry, Reporter& reporter, Devices& devices,
             Log& log);

  /// Null while there is no subnet.
  void set_view(const std::shared_ptr<const SubnetView>& view);
  /// A port loses an alias that turns out to be the GUID of a virtual port.
  void yield_to(Guid virtual_port);

 private:
  using Blocks = std::set<std::pair<PortRef, std::uint8_t>>;  // of GUID tables

  Answer list(const Request& request) const;
  Answer change(const Request& request);
  void yield_alias(PortRef port, std::uint8_t index, Guid alias, Blocks& changed);
  bool set_alias(PortRef port, std::uint8_t index, Guid alias, Blocks& changed);
  Guid choose_alias(Guid port, std::uint8_t index) const;
  bool is_taken(Guid guid) const;
  void note_departures(const SubnetView& before);
  void announce_changed_blocks(const Blocks& changed);

  Registry& registry_;
  Reporter& reporter_;
  Devices& devices_;
  Log& log_;
  std::shared_ptr<const SubnetView> view_;
  tsl::robin_set<Guid> departed_;  // ports seen earlier, whose GUIDs must not be taken over
};

}  // namespace weft::sa
