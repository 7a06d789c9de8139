#include "weft/fabric/lid_assignment.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "weft/base/text.hpp"

namespace weft::fabric {
namespace {

struct Claimant {
  std::pair<Guid, PortNumber> place;
  std::size_t endport = 0;
  std::size_t lid_count = 1;
  bool running = false;
  Lid present;
  Lid known;
};

/// In cabling order, so that the outcome does not depend on who was found first, and the ports
/// of one switch share blocks of the forwarding tables.
std::vector<Claimant> list_claimants(const Topology& topology, const KnownLids& known,
                                     const LidRules& rules) {
  std::vector<Claimant> claimants;
  for (const PortRef ref : topology.endports()) {
    const PortRef place = topology.attachment(ref) ? topology.attachment(ref) : ref;
    const auto found = known.find(topology.port(ref).guid);
    claimants.push_back(
        {.place = {topology.node(place.node).guid, place.number},
         .endport = claimants.size(),
         .lid_count = topology.node(ref.node).is_switch() ? 1U : 1U << rules.host_lmc,
         .running = rules.is_running && rules.is_running(ref),
         .present = topology.port(ref).lid,
         .known = found == known.end() ? Lid() : found->second});
  }
  std::ranges::sort(claimants, {}, &Claimant::place);
  return claimants;
}

/// Whether `count` LIDs from `first` are aligned, in range, and none of them marked.
bool is_clear(const std::vector<bool>& marked, std::size_t first, std::size_t count) {
  if (first == 0 || first % count != 0 || first + count > marked.size()) return false;
  return std::find(marked.begin() + first, marked.begin() + first + count, true) ==
         marked.begin() + first + count;
}

/// An absent port may be a host, so it keeps a whole range.
std::vector<bool> reserved_lids(const Topology& topology, const KnownLids& known,
                                std::uint8_t host_lmc, Lid limit) {
  std::set<Guid> switches;
  for (const NodeIndex node : topology.switches()) switches.insert(topology.port({node, 0}).guid);
  std::vector<bool> reserved(limit.value + std::size_t{1});
  for (const auto& [guid, lid] : known) {
    const std::size_t range = std::size_t{1} << host_lmc;
    const std::size_t count = lid.value % range != 0 || switches.contains(guid) ? 1 : range;
    for (std::size_t each = lid.value; each < std::min(lid.value + count, reserved.size()); ++each)
      reserved[each] = true;
  }
  return reserved;
}

class LidAssigner {
 public:
  LidAssigner(std::vector<Claimant> claimants, Lid limit)
      : claimants_(std::move(claimants)),
        lids_(claimants_.size()),
        taken_(limit.value + std::size_t{1}) {}

  /// Gives each port that has no LID yet the one that `choose` names for it, if that is free.
  template <class Choose>
  void offer(Choose choose) {
    for (const Claimant& port : claimants_) {
      if (lids_[port.endport]) continue;
      const Lid lid = choose(port);
      if (!is_clear(taken_, lid.value, port.lid_count)) continue;
      std::fill_n(taken_.begin() + lid.value, port.lid_count, true);
      lids_[port.endport] = lid;
    }
  }

  void offer_lowest_except(const std::vector<bool>& reserved) {
    std::array<std::size_t, 2> next{};  // for single LIDs, and for ranges
    offer([&](const Claimant& port) {
      const std::size_t count = port.lid_count;
      std::size_t& lid = next[count > 1 ? 1 : 0];
      while (lid < taken_.size() &&
             !(is_clear(taken_, lid, count) && is_clear(reserved, lid, count))) {
        lid += count;
      }
      return lid < taken_.size() ? Lid(lid) : Lid();
    });
  }

  std::vector<Lid> result() && { return std::move(lids_); }

 private:
  std::vector<Claimant> claimants_;
  std::vector<Lid> lids_;
  std::vector<bool> taken_;
};

}  // namespace

Result<std::vector<Lid>> assign_lids(const Topology& topology, const KnownLids& known,
                                     const LidRules& rules) {
  const Lid limit = std::min(rules.limit, kLastUnicastLid);
  std::vector<bool> reserved = reserved_lids(topology, known, rules.host_lmc, limit);
  for (const Lid lid : rules.unseen) {
    if (lid <= limit) reserved[lid.value] = true;
  }

  using Asker = const Claimant&;
  LidAssigner assigner(list_claimants(topology, known, rules), limit);
  assigner.offer(
      [](Asker port) { return port.running && port.present == port.known ? port.known : Lid(); });
  assigner.offer([](Asker port) { return port.running ? port.present : Lid(); });
  assigner.offer([&](Asker port) {
    return is_clear(reserved, port.present.value, port.lid_count) ? port.present : Lid();
  });
  assigner.offer([](Asker port) { return port.known; });
  assigner.offer_lowest_except(reserved);
  assigner.offer_lowest_except(std::vector<bool>(reserved.size()));

  std::vector<Lid> lids = std::move(assigner).result();
  if (std::ranges::find(lids, Lid()) == lids.end()) return lids;
  return fail("the fabric has {} to address, too many for its {}. {}",
              count_of(lids.size(), "port"), count_of(limit.value, "LID"),
              rules.host_lmc != 0 ? "Lower the LMC." : "Split it into several subnets.");
}

}  // namespace weft::fabric
