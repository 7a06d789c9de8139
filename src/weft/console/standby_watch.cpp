#include "weft/console/standby_watch.hpp"

#include "weft/base/text.hpp"

namespace weft::console {
namespace {

// A manager that has just handed over is not heard for a moment.
constexpr Duration kLongestHandover = std::chrono::seconds(2);

}  // namespace

// A failover has done what the standby was there for, and leaves the fabric healthy.
diag::Finding describe_loss(const LostPartner& partner) {
  return {diag::FindingKind::no_standby,
          partner.was_master ? diag::Gravity::note : diag::Gravity::warning,
          {},
          fmt::format("There is no standby manager: the {} on {} is gone.",
                      partner.was_master ? "former master" : "one", partner.name),
          "Start it again. If it was removed on purpose, run 'weft forget'."};
}

std::optional<LostPartner> StandbyWatch::look(std::span<const ManagerEntry> managers,
                                              TimePoint now) {
  if (managers.front().state != wire::SmState::master) last_in_company_ = now;
  for (const ManagerEntry& other : managers.subspan(1)) {
    if (!other.is_trusted || other.state < wire::SmState::standby) continue;
    partner_ = {other.name, other.state == wire::SmState::master};
    last_in_company_ = now;
  }
  return now - last_in_company_ > kLongestHandover ? partner_ : std::nullopt;
}

}  // namespace weft::console
