#include "weft/discover/virtual_ports.hpp"

#include <algorithm>
#include <set>

#include "weft/base/text.hpp"
#include "weft/fabric/key_blocks.hpp"

namespace weft::discover {
namespace {

/// A hypervisor that is at work between two Gets looks like firmware that misreads them.
constexpr unsigned kVPortCheckTries = 3;

/// One SMP at a time. It lives for as long as a reply is awaited.
class VirtualPortReader : public std::enable_shared_from_this<VirtualPortReader> {
 public:
  VirtualPortReader(Courier& courier, const mad::SmpTarget& agent, VirtualAdapter known,
                    OnVirtualPorts done)
      : courier_(courier), agent_(agent), known_(std::move(known)), done_(std::move(done)) {}

  void read_adapter() {
    get<wire::VirtualizationInfo>(0, &VirtualPortReader::take_adapter, &VirtualPortReader::give_up);
  }

  void take_adapter(const wire::VirtualizationInfo& info) {
    found_ = {.port = known_.port,
              .place = known_.place,
              .status = info.enabled() ? VirtualAdapter::Status::on : VirtualAdapter::Status::off,
              .is_proven = known_.is_proven,
              .top_index = info.top_index()};
    states_.clear();
    info.enabled() ? read_states() : done_(found_);
  }

 private:
  using PortState = wire::PortState;

  /// `on_refusal` is for an answer with a bad status.
  template <class Attribute>
  void get(std::uint32_t modifier, void (VirtualPortReader::*take)(const Attribute&),
           void (VirtualPortReader::*on_refusal)()) {
    courier_.get<Attribute>(
        agent_, modifier, [self = shared_from_this(), take, on_refusal](const auto& reply) {
          if (reply) return ((*self).*take)(*reply);
          self->failure_ = reply.error();
          reply.error().kind == mad::Failure::Kind::bad_status ? ((*self).*on_refusal)()
                                                               : self->give_up();
        });
    agent_.is_in_doubt = agent_.is_hasty = false;
  }

  void give_up() { done_(tl::unexpected(failure_)); }

  void read_states() {
    get<wire::VPortState>(states_.size() / wire::VPortState::kEntries,
                          &VirtualPortReader::take_states, &VirtualPortReader::fail_check);
  }

  void take_states(const wire::VPortState& block) {
    const std::size_t count = std::min(found_.top_index, VirtualAdapter::kLastIndex) + 1U;
    for (std::size_t i = 0; i < wire::VPortState::kEntries && states_.size() < count; ++i)
      states_.push_back(block.entry(i));
    states_.size() < count ? read_states() : read_from(0);
  }

  static bool is_up(PortState state) {
    return state >= PortState::init && state <= PortState::active;
  }

  void read_from(std::size_t index) {
    for (; index < states_.size(); ++index) {
      if (index != 0 && !is_up(states_[index])) continue;
      const VirtualHandle old = known_.find(index);
      const VirtualPort* before = index == 0 ? &known_.base : old.get();
      if (!before || !before->is_active() || states_[index] != PortState::active ||
          before->must_reread) {
        port_ = {.host = known_.port, .index = static_cast<wire::VPortIndex>(index)};
        return get<wire::VPortInfo>(wire::vport_modifier(index), &VirtualPortReader::take_port,
                                    &VirtualPortReader::fail_port);
      }
      index == 0 ? void(found_.base = *before) : found_.ports.push_back(old);
    }
    conclude();
  }

  /// Two functions may really have one GUID. That is believed if others differ from them.
  void conclude() {
    std::set<std::pair<Guid, PortState>> answers;
    std::size_t count = 0;
    for (const VirtualHandle& port : found_.ports) {
      if (!port->guid || port->guid == found_.port) continue;
      answers.emplace(port->guid, port->state);
      ++count;
    }
    if (!found_.is_proven && count > 1 && answers.size() == 1) return fail_check();
    found_.is_proven = found_.is_proven || count != 0;
    done_(found_);
  }

  void take_port(const wire::VPortInfo& info) {
    const bool repeats_base = info.port_guid() == found_.port && info.state() == states_[0];
    if (port_.index == 0
            ? info.port_guid() != found_.port
            : !found_.is_proven && (repeats_base || info.state() != states_[port_.index]))
      return fail_check();
    if (!is_up(info.state())) return skip_port();
    port_.guid = info.port_guid();
    port_.state = info.state() == PortState::active ? PortState::active : PortState::init;
    port_.needs_lid = info.lid_required();
    port_.lid = info.lid_required() ? info.lid() : Lid();
    port_.lid_by_index = info.lid_by_index();
    const VirtualHandle old = known_.find(port_.index);
    if (!old || !old->is_up() || old->guid != port_.guid || old->must_reread)
      return get<wire::VNodeInfo>(wire::vport_modifier(port_.index), &VirtualPortReader::take_node,
                                  &VirtualPortReader::fail_port);
    port_.key_capacity = old->key_capacity;
    port_.node_guid = old->node_guid;
    port_.description = old->description;
    read_keys(0);
  }

  void take_node(const wire::VNodeInfo& info) {
    // Another reading of the modifier would take virtual port 0's second block for a function's
    // first.
    const bool is_doubted = port_.index == 0 && !found_.is_proven;
    port_.key_capacity = std::clamp<std::size_t>(
        info.partition_cap(), 1, is_doubted ? wire::PKeyTable::kEntries : fabric::kLargestKeyTable);
    port_.node_guid = info.node_guid();
    if (port_.index == 0) return read_keys(0);
    get<wire::VNodeDescription>(wire::vport_modifier(port_.index),
                                &VirtualPortReader::take_description,
                                &VirtualPortReader::read_first_keys);
  }

  void take_description(const wire::VNodeDescription& description) {
    port_.description = printable(description.text());
    read_first_keys();
  }

  void read_first_keys() { read_keys(0); }

  /// The table of a port that is not Active is its last user's, and of no interest.
  void read_keys(std::size_t first) {
    first_key_ = first;
    if (port_.is_active() && first < port_.key_capacity) {
      return get<wire::VPortPKeyTable>(
          wire::vport_modifier(port_.index, first / wire::PKeyTable::kEntries),
          &VirtualPortReader::take_keys, &VirtualPortReader::fail_port);
    }
    if (port_.index == 0 || !port_.is_active()) return keep_port();
    get<wire::VPortInfo>(wire::vport_modifier(port_.index), &VirtualPortReader::confirm_port,
                         &VirtualPortReader::fail_port);
  }

  /// If it was reset meanwhile, the table that was read is not the one that it ran with.
  void confirm_port(const wire::VPortInfo& info) {
    if (info.state() == PortState::active && info.port_guid() == port_.guid) return keep_port();
    ++tries_ < kVPortCheckTries ? read_adapter() : skip_port();
  }

  void keep_port() {
    port_.index == 0 ? void(found_.base = port_)
                     : found_.ports.push_back(std::make_shared<const VirtualPort>(port_));
    skip_port();
  }

  void take_keys(const wire::VPortPKeyTable& block) {
    fabric::note_key_block(port_.table, first_key_, block, port_.key_capacity);
    read_keys(first_key_ + wire::PKeyTable::kEntries);
  }

  void skip_port() { read_from(port_.index + 1U); }

  /// A function that has just gone down may be refused. One that runs must not be taken for gone.
  void fail_port() {
    found_.is_proven&& port_.index != 0 && !port_.is_active() ? skip_port() : fail_check();
  }

  void fail_check() {
    if (++tries_ < kVPortCheckTries) return read_adapter();
    found_.status = VirtualAdapter::Status::misread;
    found_.is_proven = false;
    found_.has_unread_traffic =
        states_.size() > 1 &&
        std::ranges::count(std::span(states_).subspan(1), PortState::active) != 0;
    found_.ports.clear();
    done_(found_);
  }

  Courier& courier_;
  mad::SmpTarget agent_;
  VirtualAdapter known_;
  OnVirtualPorts done_;

  VirtualAdapter found_;
  std::vector<PortState> states_;
  VirtualPort port_;  // that is being read
  std::size_t first_key_ = 0;
  unsigned tries_ = 0;
  mad::Failure failure_;
};

}  // namespace

bool offers_virtual_ports(const Inventory& inventory, PortRef endport) {
  const wire::PortInfo& info = inventory.port(endport).info;
  return endport.number != 0 && info.has(wire::capability::kMask2) &&
         (info.capability_mask2() & wire::capability2::kVirtualPorts) != 0;
}

VirtualAdapter unread_adapter(const Inventory& inventory, PortRef endport) {
  return {.port = inventory.port(endport).guid, .place = inventory.place_of(endport)};
}

void read_virtual_ports(Courier& courier, const mad::SmpTarget& agent, VirtualAdapter known,
                        const std::optional<wire::VirtualizationInfo>& info, OnVirtualPorts done) {
  const auto reader =
      std::make_shared<VirtualPortReader>(courier, agent, std::move(known), std::move(done));
  info ? reader->take_adapter(*info) : reader->read_adapter();
}

void read_all_virtual_ports(Courier& courier, const Inventory& inventory, const Topology& topology,
                            const std::shared_ptr<fabric::VirtualAdapters>& found) {
  courier.for_each_of(topology.endports(), [&courier, &inventory, found](PortRef host) {
    if (!offers_virtual_ports(inventory, host) || !inventory.answers(host)) return;
    read_virtual_ports(
        courier, agent_of(inventory, host), unread_adapter(inventory, host), {},
        [found](const auto& adapter) {
          if (!adapter) return;
          found->insert(std::ranges::upper_bound(*found, adapter->port, {}, &VirtualAdapter::port),
                        std::make_shared<const VirtualAdapter>(*adapter));
        });
  });
}

}  // namespace weft::discover
