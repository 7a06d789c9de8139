#include "weft/diag/key_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "weft/base/text.hpp"

namespace weft::diag {
namespace {

using policy::Membership;

Membership membership_of(PKey key) {
  if (!key) return Membership::none;
  return is_full_member(key) ? Membership::full : Membership::limited;
}

}  // namespace

std::vector<KeyChange> list_key_changes(const Topology& topology, const policy::PortPolicy& before,
                                        const policy::PortPolicy& after) {
  std::map<std::tuple<PKey, Membership, Membership>, std::vector<PortRef>> ports;
  for (const PortRef port : topology.endports()) {
    if (std::ranges::equal(before.p_keys(port), after.p_keys(port))) continue;
    std::set<PKey> partitions;
    for (const policy::PortPolicy* policy : {&before, &after}) {
      for (const PKey key : policy->p_keys(port)) partitions.insert(partition_of(key));
    }
    for (const PKey partition : partitions) {
      const Membership was = membership_of(before.p_key_in(port, partition));
      const Membership is = membership_of(after.p_key_in(port, partition));
      if (was != is) ports[{partition, was, is}].push_back(port);
    }
  }
  std::vector<KeyChange> changes;
  for (auto& [how, which] : ports) {
    const auto [partition, was, is] = how;
    std::ranges::sort(which, {}, [&](PortRef port) { return topology.port(port).guid; });
    const policy::Partitions& naming =
        (is == Membership::none ? before : after).policy().partitions;
    changes.push_back({partition, naming.name(partition), was, is, std::move(which)});
  }
  std::ranges::stable_partition(changes, &KeyChange::is_loss);
  return changes;
}

std::string describe_key_change(const Topology& topology, const KeyChange& change,
                                std::size_t most_names) {
  std::vector<std::string> names;
  for (const PortRef port :
       std::span(change.ports).first(std::min(change.ports.size(), most_names))) {
    names.push_back(topology.name(port));
  }
  if (names.size() < change.ports.size()) {
    names.push_back(count_of(change.ports.size() - names.size(), "more port"));
  }
  const bool is_one = change.ports.size() == 1;
  std::string who = names.back();
  names.pop_back();
  if (!names.empty()) who = fmt::format("{} and {}", fmt::join(names, ", "), who);

  std::string what = change.partition_name;
  if (change.before == Membership::none) {
    what += fmt::format(is_one ? fmt::runtime(" as a {} member") : fmt::runtime(" as {} members"),
                        change.after == Membership::full ? "full" : "limited");
  } else if (change.after != Membership::none) {
    what = "full membership of " + what;
  }
  return fmt::format("{} {}{} {}.", who, change.is_loss() ? "lose" : "gain", is_one ? "s" : "",
                     what);
}

}  // namespace weft::diag
