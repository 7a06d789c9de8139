#include "weft/fabric/lid_assignment.hpp"

#include <algorithm>
#include <numeric>

#include "weft/base/text.hpp"

namespace weft::fabric {
namespace {

class LidAssigner {
 public:
  LidAssigner(const Topology& topology, Lid limit)
      : topology_(topology),
        lids_(topology.endports().size()),
        taken_(limit.value + std::size_t{1}),
        order_(lids_.size()) {
    // Ports claim in cabling order, so the outcome does not depend on who was found first, and
    // the ports of one switch share blocks of the forwarding tables.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](std::size_t i) { return place_of(topology.endports()[i]); });
  }

  /// Gives each port that has no LID yet the one that `choose` names for it, if that is free.
  template <class Choose>
  void offer(Choose choose) {
    for (const std::size_t i : order_) {
      if (lids_[i]) continue;
      const Lid lid = choose(topology_.port(topology_.endports()[i]));
      if (!lid || lid.value >= taken_.size() || taken_[lid.value]) continue;
      taken_[lid.value] = true;
      lids_[i] = lid;
    }
  }

  void offer_lowest_except(const std::vector<bool>& reserved) {
    std::size_t next = 1;
    offer([&](const Port&) {
      while (next < taken_.size() && (taken_[next] || reserved[next])) ++next;
      return Lid(next);
    });
  }

  std::vector<Lid> result() && { return std::move(lids_); }

 private:
  std::pair<Guid, PortNumber> place_of(PortRef endport) const {
    const PortRef attachment = topology_.attachment(endport);
    const PortRef place = attachment ? attachment : endport;
    return {topology_.node(place.node).guid, place.number};
  }

  const Topology& topology_;
  std::vector<Lid> lids_;
  std::vector<bool> taken_;
  std::vector<std::size_t> order_;
};

}  // namespace

Result<std::vector<Lid>> assign_lids(const Topology& topology, const KnownLids& known, Lid limit) {
  limit = std::min(limit, kLastUnicastLid);
  if (topology.endports().size() > limit.value) {
    return fail("the fabric has {} to address and only {}. Split it into several subnets.",
                count_of(topology.endports().size(), "port"), count_of(limit.value, "LID"));
  }
  const auto known_lid = [&](const Port& port) {
    const auto found = known.find(port.guid);
    return found == known.end() ? Lid() : found->second;
  };
  std::vector<bool> reserved(limit.value + std::size_t{1});
  for (const auto& [guid, lid] : known) {
    if (lid <= limit) reserved[lid.value] = true;
  }

  LidAssigner assigner(topology, limit);
  assigner.offer([&](const Port& port) { return port.lid == known_lid(port) ? port.lid : Lid(); });
  assigner.offer([](const Port& port) { return port.lid; });
  assigner.offer(known_lid);
  assigner.offer_lowest_except(reserved);
  assigner.offer_lowest_except(std::vector<bool>(reserved.size()));
  return std::move(assigner).result();
}

}  // namespace weft::fabric
