#include "weft/sm/keys/moved_ports.hpp"

#include <tsl/robin_set.h>

#include <algorithm>

#include "weft/discover/reach.hpp"

namespace weft::sm {
namespace {

constexpr std::size_t kMostCandidates = 256;

/// A remembered port that the survey has not found.
struct MissingPort {
  Guid guid;
  bool is_switch = false;
  CableEnd place;             // of a host
  bool is_displaced = false;  // its place is taken, or has a link that ignores its key
};

class MoveFinder {
 public:
  MoveFinder(const Inventory& inventory, const NeighborLedger& ledger)
      : inventory_(inventory), known_(*ledger.known()), hearsay_(ledger.hearsay()) {
    // A survey keeps the nodes that have gone until it ends.
    const std::vector<bool> joined = find_joined(inventory, discover::Sightings(inventory));
    for (NodeIndex node = 0; node < inventory.nodes.size(); ++node) {
      if (!joined[node]) continue;
      for (const PortRef ref : inventory.sockets(node, 0)) look_at(ref);
    }
    if (!silent_.empty()) list_missing();
  }

  const std::map<CableEnd, PortRef>& silent() const { return silent_; }

  std::vector<Guid> candidates_for(const CableEnd& near) const {
    std::vector<Guid> found;
    for (const Neighbors* memory : {&known_, &hearsay_}) {
      if (const auto far = far_end(*memory, near)) found.push_back(far->port_guid);
    }
    const std::optional<CableEnd> last = far_end(known_, near);
    const bool is_own = silent_.at(near) == inventory_.local && inventory_.local.number != 0;
    const bool is_vacated = !last ||
                            (!is_switch(last->port_guid) && present_.contains(last->port_guid)) ||
                            (is_own && !inventory_.port(inventory_.local).is_active());
    std::vector<MissingPort> missing;
    std::ranges::copy_if(missing_, std::back_inserter(missing), [&](const MissingPort& port) {
      if (is_own && !port.is_switch) return false;
      return is_vacated || (port.is_displaced && (!port.is_switch || !had_host(near)));
    });
    std::ranges::stable_sort(missing, {},
                             [&](const MissingPort& port) { return doubt(port, near); });
    const auto unlikely = std::ranges::partition_point(
        missing, [&](const MissingPort& port) { return doubt(port, near) == 0; });
    for (const MissingPort& port : std::span(missing.begin(), unlikely)) found.push_back(port.guid);
    if (is_vacated || !had_host(near)) add_loose_switches(found, near);
    for (const MissingPort& port : std::span(unlikely, missing.end())) found.push_back(port.guid);
    if (!is_own && found.size() > kMostCandidates) found.resize(kMostCandidates);
    return found;
  }

 private:
  void look_at(PortRef ref) {
    const fabric::PortRecord& port = inventory_.port(ref);
    if (inventory_.endport_of(ref) == ref &&
        (ref.number == 0 || ref == inventory_.local || inventory_.peer(ref)))
      present_.insert(port.guid);
    if (port.link_trouble == fabric::Trouble::no_answer && !port.seen && inventory_.answers(ref))
      silent_.emplace(cable_end(inventory_, ref), ref);
  }

  void list_missing() {
    for (const auto& [end, place] : known_) {
      if (present_.contains(end.port_guid)) continue;
      if (missing_.empty() || missing_.back().guid != end.port_guid) {
        missing_.push_back({end.port_guid, false, place});
      } else {
        missing_.back().is_switch = true;
      }
      missing_.back().is_displaced |= silent_.contains(place) || !far_end(known_, end);
    }
  }

  /// An adapter has a GUID for each port.
  bool is_switch(Guid guid) const {
    const auto first = known_.lower_bound({guid, 0});
    return first != known_.end() && std::next(first) != known_.end() &&
           std::next(first)->first.port_guid == guid;
  }

  bool had_host(const CableEnd& near) const {
    const auto last = far_end(known_, near);
    return last && !is_switch(last->port_guid);
  }

  /// The hosts of a switch that was replaced usually keep their port numbers.
  int doubt(const MissingPort& port, const CableEnd& near) const {
    if (port.is_switch) return 3;
    if (!present_.contains(port.place.port_guid)) return port.place.number == near.number ? 0 : 2;
    return port.is_displaced || port.place.port_guid == near.port_guid ? 1 : 2;
  }

  /// A trunk that was moved is silent from both ends.
  void add_loose_switches(std::vector<Guid>& found, const CableEnd& near) const {
    for (const auto& [end, ref] : silent_) {
      if (end.port_guid != near.port_guid && inventory_.nodes[ref.node].is_switch() &&
          !had_host(end) && (found.empty() || found.back() != end.port_guid))
        found.push_back(end.port_guid);
    }
  }

  const Inventory& inventory_;
  const Neighbors& known_;
  const Neighbors& hearsay_;
  tsl::robin_set<Guid> present_;
  std::map<CableEnd, PortRef> silent_;
  std::vector<MissingPort> missing_;
};

}  // namespace

std::map<PortRef, std::vector<Guid>> guess_moved_ports(const Inventory& inventory,
                                                       const NeighborLedger& ledger) {
  const MoveFinder finder(inventory, ledger);
  std::map<PortRef, std::vector<Guid>> guesses;
  for (const auto& [end, ref] : finder.silent()) guesses[ref] = finder.candidates_for(end);
  return guesses;
}

}  // namespace weft::sm
