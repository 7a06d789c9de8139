#include "weft/fabric/virtual_directory.hpp"

#include <algorithm>

namespace weft::fabric {
namespace {

template <class Key>
VirtualHandle handle_in(const tsl::robin_map<Key, VirtualHandle>& index, Key key) {
  const auto found = index.find(key);
  return found == index.end() ? nullptr : found->second;
}

}  // namespace

const VirtualAdapter* VirtualDirectory::adapter(Guid host) const {
  const auto found = adapters_.find(host);
  return found == adapters_.end() ? nullptr : &found->second.live;
}

VirtualHandle VirtualDirectory::find(Guid guid) const { return handle_in(by_guid_, guid); }
VirtualHandle VirtualDirectory::find(Lid lid) const { return handle_in(by_lid_, lid); }

const std::shared_ptr<const VirtualAdapters>& VirtualDirectory::all() const {
  if (all_) return all_;
  VirtualAdapters listed;
  listed.reserve(adapters_.size());
  for (const auto& [host, entry] : adapters_) {
    if (!entry.frozen) entry.frozen = std::make_shared<const VirtualAdapter>(entry.live);
    listed.push_back(entry.frozen);
  }
  return all_ = std::make_shared<const VirtualAdapters>(std::move(listed));
}

void VirtualDirectory::describe(VirtualAdapter facts) {
  Entry& entry = adapters_[facts.port];
  facts.ports = entry.live.ports;
  if (facts == entry.live) return;
  entry = {std::move(facts)};
  all_.reset();
}

void VirtualDirectory::put(VirtualPort port) {
  Entry& entry = adapters_.at(port.host);
  std::vector<VirtualHandle>& ports = entry.live.ports;
  auto place = std::ranges::lower_bound(ports, port.index, {}, &VirtualPort::index);
  if (place == ports.end() || (*place)->index != port.index) place = ports.emplace(place);
  if (*place && **place == port) return;
  const auto after = std::make_shared<const VirtualPort>(std::move(port));
  entry.frozen.reset();
  note(std::exchange(*place, after), after);
}

void VirtualDirectory::erase(Guid host) {
  const auto entry = adapters_.extract(host);
  all_.reset();
  for (const VirtualHandle& port : entry.mapped().live.ports) note(port, nullptr);
}

void VirtualDirectory::note(const VirtualHandle& before, const VirtualHandle& after) {
  all_.reset();
  if (before && find(before->guid) == before) by_guid_.erase(before->guid);
  if (before && find(before->lid) == before) by_lid_.erase(before->lid);
  if (after && after->has_its_guid()) by_guid_[after->guid] = after;
  if (after && after->is_served && after->needs_lid) by_lid_[after->lid] = after;
  if (listener_) listener_(before, after);
}

}  // namespace weft::fabric
