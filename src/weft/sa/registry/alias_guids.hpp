#pragma once

#include <tsl/robin_set.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <utility>

#include "weft/sa/core/devices.hpp"
#include "weft/sa/core/handler.hpp"
#include "weft/sa/registry/registry.hpp"
#include "weft/sa/registry/reporter.hpp"
#include "weft/wire/sa_records.hpp"

namespace weft::sa {

/// GUIDInfoRecord: the further GUIDs of a port, one for each of its virtual functions. The registry
/// says what a port should have, and the manager writes that to its GUID table.
class AliasGuids final : public Handler {
 public:
  AliasGuids(Desk& desk, Registry& registry, Reporter& reporter, Devices& devices, Log& log);

  Answer answer(const Request& request) override;
  void on_publish(const std::shared_ptr<const SubnetView>& view) override;
  void on_withdraw() override { view_.reset(); }

 private:
  Answer list(const Request& request) const;
  Answer change(const Request& request);
  bool set_alias(PortRef port, std::uint8_t index, Guid alias);
  Guid choose_alias(Guid port, std::uint8_t index) const;
  bool is_taken(Guid guid) const;
  void note_departures(const SubnetView& before);
  void announce_changed_blocks();

  Registry& registry_;
  Reporter& reporter_;
  Devices& devices_;
  Log& log_;
  std::shared_ptr<const SubnetView> view_;
  tsl::robin_set<Guid> departed_;  // ports seen earlier, whose GUIDs must not be taken over
  std::set<std::pair<PortRef, std::uint8_t>> changed_;  // blocks of GUID tables
};

}  // namespace weft::sa
