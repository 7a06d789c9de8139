#include "weft/discover/survey.hpp"

#include <bit>

#include "weft/base/text.hpp"

namespace weft::discover {
namespace {

using fabric::NodeRecord;
using fabric::PortRecord;
using fabric::Trouble;
using wire::PortState;

constexpr std::uint8_t kMostVisits = 2;

Trouble trouble_from(const mad::Failure& failure) {
  return failure.kind == mad::Failure::Kind::timeout ? Trouble::no_answer : Trouble::malformed;
}

bool is_plausible(const wire::NodeInfo& info) {
  return !name_of(info.node_type()).empty() && info.port_count() >= 1 &&
         info.port_count() <= wire::kMaxPorts && info.local_port() <= info.port_count() &&
         info.node_guid() && info.port_guid();
}

bool same_shape(const wire::NodeInfo& a, const wire::NodeInfo& b) {
  return a.node_type() == b.node_type() && a.port_count() == b.port_count();
}

fabric::RateLimit find_rate_limit(const wire::PortInfo& info) {
  const auto is_limit = [](unsigned active, unsigned enabled, unsigned supported) {
    return active == std::bit_floor(enabled) && active < std::bit_floor(supported);
  };
  if (is_limit(info.link_speed_ext_active(), info.link_speed_ext_enabled(),
               info.link_speed_ext_supported()))
    return fabric::RateLimit::extended_speed;
  if (info.link_speed_ext_active() == 0 &&
      is_limit(info.link_speed_active(), info.link_speed_enabled(), info.link_speed_supported()))
    return fabric::RateLimit::speed;
  const auto x4 = static_cast<unsigned>(wire::LinkWidth::x4);
  const bool lacks_x4 = (info.link_width_supported() & ~info.link_width_enabled() & x4) != 0;
  return lacks_x4 ? fabric::RateLimit::width : fabric::RateLimit::none;
}

}  // namespace

void Scope::add(const Scope& other) {
  everything = everything || other.everything;
  places.insert(other.places.begin(), other.places.end());
  stale_keys.insert(other.stale_keys.begin(), other.stale_keys.end());
}

Survey::Survey(mad::SmpClient& client, std::unique_ptr<KeySource> keys, const Snapshot* previous,
               const Scope& scope, Done done, Memory memory)
    : key_source_(std::move(keys)),
      found_keys_(scope.found_keys),
      everything_(scope.everything || previous == nullptr),
      ignored_(scope.ignored),
      done_(std::move(done)),
      memory_(std::move(memory)),
      courier_(client) {
  courier_.note_age_of_paths();
  if (previous != nullptr) {
    inventory_ = previous->inventory;
    known_ = previous->topology;
    port_count_ = known_.port_count();
    if (!everything_) walked_ = inventory_;
    // A duplicate that is known already may have to change places with its twin.
    for (const Fault& fault : previous->faults) {
      if (const auto node = known_.find(fault.place.first)) marks({*node, 0});
    }
  }
  mark_scope(scope);
  find_local_port();
}

mad::SmpTarget Survey::agent_of(PortRef ref, const Path& path) const {
  const PortRecord& endport = inventory_.port(inventory_.endport_of(ref));
  mad::SmpTarget target(path, endport.m_key);
  target.port = endport.guid;
  return target;
}

void Survey::find_local_port() {
  identify(courier_, {}, own_keys(), false, [this](const auto& reply, Secret m_key) {
    if (!reply || !is_plausible(*reply)) {
      const std::string cause = reply ? "its NodeInfo is malformed" : to_string(reply.error());
      const Done done = std::exchange(done_, nullptr);
      done(fail(
          "the local port does not answer: {}. Check its driver, and m_key if the fabric has one.",
          cause));
      return;
    }
    const bool is_first = inventory_.nodes.empty();
    if (is_first) inventory_.local = inventory_.endport_of({add_node(*reply), reply->local_port()});
    inventory_.edit(inventory_.local).guid = reply->port_guid();
    inventory_.edit(inventory_.local).m_key = m_key;
    key_source_->note_answer(reply->port_guid(), m_key, true);
    if (is_first) visit(inventory_.local, {});
  });
  courier_.then([this] {
    if (done_) next_round();
  });
}

NodeIndex Survey::add_node(const wire::NodeInfo& info) {
  const auto node = static_cast<NodeIndex>(inventory_.nodes.size());
  const std::size_t ports = info.port_count() + std::size_t{1};
  inventory_.nodes.push_back({.info = info, .ports = std::vector<PortRecord>(ports)});
  by_guid_[info.node_guid()] = node;
  port_count_ += ports;
  return node;
}

std::optional<NodeIndex> Survey::find_node(Guid guid) const {
  const auto found = by_guid_.find(guid);
  if (found == by_guid_.end()) return known_.find(guid);
  return found->second == fabric::kNone ? std::nullopt : std::optional(found->second);
}

Survey::Marks& Survey::marks(PortRef ref) {
  std::vector<Marks>& of_node = marks_[ref.node];
  if (of_node.empty()) {
    of_node.resize(inventory_.nodes[ref.node].ports.size());
    marked_.push_back(ref.node);
  }
  return of_node[ref.number];
}

// The former far end now names a port that denies it, so the next round must look at it.
void Survey::set_far_end(PortRef near, PortRef far) {
  const PortRef former = std::exchange(inventory_.edit(near).seen, far);
  if (former && former != far) marks(former);
}

void Survey::visit(PortRef endport, const Path& path) {
  ++marks(endport).visits;
  if (ignored_.contains({inventory_.nodes[endport.node].info.node_guid(), endport.number}))
    return on_agent_failed(endport, Trouble::no_answer);
  if (std::exchange(inventory_.edit(endport).own_trouble, Trouble::none) != Trouble::none) {
    doubt_cables_to(endport);
  }
  courier_.post([this, endport, path] { read_node(endport, path); });
}

void Survey::read_node(PortRef endport, const Path& path) {
  courier_.get<wire::NodeDescription>(agent_of(endport, path), 0,
                                      [this, endport](const auto& reply) {
                                        if (reply)
                                          inventory_.nodes.edit(endport.node).description = *reply;
                                      });
  inventory_.nodes[endport.node].is_switch() ? read_switch(endport.node, path)
                                             : check_port(endport, path);
}

// SwitchInfo says how to take port 0, and that how to ask for the others. So a switch that is new
// is asked for one after the other.
void Survey::read_switch(NodeIndex node, const Path& path) {
  const bool is_known = inventory_.port({node, 0}).read;
  const auto check_ports = [this, node, path](unsigned first) {
    for (const PortRef port : inventory_.sockets(node, first)) check_port(port, path);
  };
  courier_.get<wire::SwitchInfo>(agent_of({node, 0}, path), 0, [=, this](const auto& reply) {
    if (!reply) return on_agent_failed({node, 0}, trouble_from(reply.error()));
    wire::SwitchInfo& info = inventory_.nodes.edit(node).switch_info.emplace(*reply);
    // Some switches start with a top beyond the unicast range.
    if (info.linear_fdb_top() > kLastUnicastLid) info.set_linear_fdb_top({});
    if (!is_known) check_port({node, 0}, path, [=] { check_ports(1); });
  });
  if (is_known) check_ports(0);
}

bool Survey::may_hide_speeds(PortRef ref, const wire::PortInfo& info) const {
  const PortRef endport = inventory_.endport_of(ref);
  const wire::PortInfo& own = endport == ref ? info : inventory_.port(endport).info;
  return ref.number != 0 && info.state() != PortState::down &&
         own.has(wire::capability::kExtendedSpeeds) && info.link_speed_ext_supported() == 0 &&
         !inventory_.port(endport).refuses(fabric::Extra::extended_modifier);
}

void Survey::check_port(PortRef ref, const Path& path, const mad::Task& on_read) {
  constexpr std::uint32_t kExtended = wire::PortInfo::kExtendedSpeedsModifier;
  marks(ref).checked = true;
  inventory_.nodes.edit(ref.node).is_settled = false;
  const std::uint32_t modifier = inventory_.modifier_to_get(ref);
  courier_.get<wire::PortInfo>(agent_of(ref, path), modifier, [=, this](const auto& reply) {
    PortRecord& endport = inventory_.edit(inventory_.endport_of(ref));
    if (!reply && reply.error().kind == mad::Failure::Kind::bad_status &&
        (modifier & kExtended) != 0) {
      endport.shows_speeds_on_request = false;
      endport.note_refusal(fabric::Extra::extended_modifier);
      return check_port(ref, path, on_read);
    }
    const wire::PortInfo info = inventory_.understood(ref, reply.value_or(wire::PortInfo()));
    if (reply && info.state() >= PortState::down && info.state() <= PortState::active) {
      if ((modifier & kExtended) == 0 && may_hide_speeds(ref, info)) {
        endport.shows_speeds_on_request = true;
        return check_port(ref, path, on_read);
      }
      on_port_info(ref, path, info);
      if (on_read) on_read();
      return;
    }
    const Trouble trouble = reply ? Trouble::malformed : trouble_from(reply.error());
    if (trouble == Trouble::no_answer || inventory_.endport_of(ref) == ref) {
      return on_agent_failed(ref, trouble);
    }
    // One port that its switch cannot describe does not cost the whole switch.
    set_far_end(ref, {});
    inventory_.edit(ref) = {.link_trouble = Trouble::malformed};
    marks(ref).doubted = false;
  });
}

void Survey::on_port_info(PortRef ref, const Path& path, const wire::PortInfo& info) {
  PortRecord& port = inventory_.edit(ref);
  const bool changed = !port.read || port.info.state() != info.state();
  // A link that stayed Active cannot have been moved, and its ends cannot have been reset.
  const bool steady = !changed && port.is_active();
  // Another manager has been here, and may have handed out keys.
  if (port.read && inventory_.endport_of(ref) == ref &&
      port.info.master_sm_lid() != info.master_sm_lid()) {
    for (PortRecord& each : inventory_.nodes.edit(ref.node).ports) each.must_reread_p_keys = true;
  }
  // It may have new firmware, or another device at the far end.
  if (info.state() == PortState::down || (port.info.lid() && !info.lid()))
    port.refusals = port.link_resets = 0;
  if (!port.is_up() || info.state() < port.info.state() || port.limit == fabric::RateLimit::none)
    port.limit = find_rate_limit(info);
  port.info = info;
  port.read = true;
  if (inventory_.endport_of(ref) == ref) confirm_key(ref, path);
  if (!steady || everything_) {
    if (!steady) {
      port.p_keys.clear();
      port.lane_tables = 0;
    }
    port.must_reread_p_keys = true;
    read_fdr10(ref, path);
  }
  if (!inventory_.leads_out(ref)) return;

  const bool doubted = std::exchange(marks(ref).doubted, false);
  if (!port.is_up()) {
    set_far_end(ref, {});
    port.seen_guid = {};
    port.link_trouble = Trouble::none;
    return;
  }
  // A silent link costs a timeout, so it is tried again only when there is a reason.
  const bool unsure = port.link_trouble == Trouble::none
                          ? !steady || !port.seen
                          : changed || port.link_trouble == Trouble::duplicate;
  // A node that is still booting must not hold up the repair of something else. A link that is past
  // Init leads to none, and would be reset if its far end were taken for silent.
  const bool is_hasty = changed && info.state() == PortState::init && !doubted && !everything_;
  // A running port is not the far end of a link that has yet to be activated.
  const bool is_misclaimed = port.is_active() && port.seen && !port.probed &&
                             inventory_.port(port.seen).info.state() == PortState::init;
  if (doubted || is_misclaimed || (!marks(ref).sighted && (everything_ || unsure)))
    probe(ref, path, steady, is_hasty);
}

void Survey::read_fdr10(PortRef ref, const Path& path) {
  NodeRecord& node = inventory_.nodes.edit(ref.node);
  PortRecord& port = node.ports[ref.number];
  port.fdr10 = port.may_enable_fdr10 = false;
  // A switch's capabilities are those of port 0, which was asked first.
  const wire::LinkRate rate =
      active_rate(port.info, inventory_.port(inventory_.endport_of(ref)).info);
  if (ref.number == 0 || !port.is_up() || rate.speed != wire::LinkSpeed::qdr ||
      !wire::has_mlnx_port_info(node.info.vendor_id(), node.info.device_id())) {
    return;
  }
  courier_.get<wire::MlnxPortInfo>(agent_of(ref, path), ref.number, [this, ref](const auto& reply) {
    if (!reply) return;
    constexpr unsigned kFdr10 = wire::MlnxPortInfo::kFdr10;
    inventory_.edit(ref).fdr10 = (reply->link_speed_active() & kFdr10) != 0;
    inventory_.edit(ref).may_enable_fdr10 =
        (reply->link_speed_supported() & ~reply->link_speed_enabled() & kFdr10) != 0;
  });
}

void Survey::on_agent_failed(PortRef ref, Trouble trouble) {
  const PortRef endport = inventory_.endport_of(ref);
  if (std::exchange(inventory_.edit(endport).own_trouble, trouble) != Trouble::none) return;
  // The fault may lie in the last cable, or the node may be gone: its neighbours will tell.
  doubt_cables_to(endport);
}

void Survey::doubt_cables_to(PortRef endport) {
  for (const PortRef own : inventory_.sockets(endport.node)) {
    const PortRef neighbour = inventory_.peer(own);
    if (neighbour && inventory_.endport_of(own) == endport) marks(neighbour).doubted = true;
  }
}

void Survey::probe(PortRef near, const Path& path, bool steady, bool is_hasty) {
  ++marks(near).probes;
  if (path.hops() == Path::kMaxHops) {
    if (!inventory_.peer(near)) on_probe_failed(near, Trouble::too_far, false);
    return;
  }
  ask_beyond(near, path, keys_beyond(near), steady, is_hasty);
}

void Survey::ask_beyond(PortRef near, const Path& path, const Keys& keys, bool steady,
                        bool is_hasty) {
  const Path onward = path.then(near.number);
  identify(courier_, onward, keys, is_hasty, [=, this](const auto& reply, Secret m_key) {
    if (reply) key_source_->note_answer(reply->port_guid(), m_key, m_key == keys.front());
    if (!reply) silent_links_[near].tried.insert(keys.begin(), keys.end());
    was_too_hasty_ |= is_hasty && !reply && trouble_from(reply.error()) == Trouble::no_answer;
    if (!reply && !is_hasty) check_own_end(near, path);
    if (!reply) return on_probe_failed(near, trouble_from(reply.error()), steady);
    if (!is_plausible(*reply) || reply->local_port() == 0) {
      return on_probe_failed(near, Trouble::malformed, steady);
    }
    const bool is_switch = reply->node_type() == wire::NodeType::switch_node;
    if (ignored_.contains({reply->node_guid(), is_switch ? 0 : reply->local_port()}))
      return on_probe_failed(near, Trouble::no_answer, steady);
    on_sighting(near, onward, *reply, m_key, steady);
  });
}

// The probe may have been lost on the way to the cable, at a switch that has just fallen silent.
void Survey::check_own_end(PortRef near, const Path& path) {
  if (path.hops() == 0) return;
  courier_.get<wire::NodeInfo>(agent_of(near, path), 0, [this, near](const auto& reply) {
    if (reply && reply->node_guid() == inventory_.nodes[near.node].info.node_guid()) return;
    marks(near).doubted = true;
    on_agent_failed(near, Trouble::no_answer);
  });
}

void Survey::on_probe_failed(PortRef near, Trouble trouble, bool steady) {
  PortRecord& port = inventory_.edit(near);
  port.link_trouble = trouble;
  if (port.seen) marks(inventory_.endport_of(port.seen)).wanted = true;
  if (!steady) set_far_end(near, {});
}

void Survey::on_sighting(PortRef near, const Path& path, const wire::NodeInfo& info, Secret m_key,
                         bool steady) {
  inventory_.edit(near).seen_guid = info.node_guid();
  if (shunned_.contains({inventory_.nodes[near.node].info.node_guid(), near.number}) ||
      holds_back(near, info, m_key)) {
    return on_probe_failed(near, Trouble::duplicate, false);
  }
  const auto known = find_node(info.node_guid());
  const bool is_new = !known;
  if (is_new && (inventory_.nodes.size() >= kMostNodes || port_count_ >= kMostPorts)) {
    return on_probe_failed(near, Trouble::too_many, false);
  }
  if (!is_new &&
      (!same_shape(info, inventory_.nodes[*known].info) || has_other_port_guid(near, info))) {
    marks(near).doubted = true;  // until the old node of that GUID is found gone
    return on_probe_failed(near, Trouble::duplicate, false);
  }
  const PortRef far{is_new ? add_node(info) : *known, info.local_port()};
  if (far == near) return on_probe_failed(near, Trouble::duplicate, false);
  const PortRef endport = inventory_.endport_of(far);
  set_far_end(near, far);
  inventory_.edit(near).link_trouble = Trouble::none;
  inventory_.edit(near).probed = marks(near).sighted = true;

  const bool claimed = is_new || may_claim(near, far);
  if (claimed) {
    set_far_end(far, near);
    inventory_.edit(far).probed = false;
  }
  if (inventory_.port(far).seen != near) {
    if (!inventory_.port(far).is_active()) sighted_from_[far] = near;
    return;
  }

  marks(far).sighted = true;
  NodeRecord& record = inventory_.nodes.edit(far.node);
  record.is_settled = false;
  record.info = info;
  record.ports[far.number].seen_guid = inventory_.nodes[near.node].info.node_guid();
  record.ports[far.number].link_trouble = Trouble::none;
  // Below level 2 any key is answered, so one that the port has shown counts for more.
  PortRecord& holder = record.ports[endport.number];
  const bool is_another = std::exchange(holder.guid, info.port_guid()) != info.port_guid();
  const bool was_silent = holder.own_trouble != Trouble::none;
  if (is_another || was_silent || !holder.info.m_key() || holder.info.m_key_protect_bits() > 1)
    holder.m_key = m_key;
  const bool first_due =
      marks(endport).visits == 0 && (is_new || everything_ || !steady || marks(endport).wanted);
  if ((claimed && endport == far) || first_due ||
      (was_silent && marks(endport).visits < kMostVisits)) {
    visit(endport, path);
  }
}

// A switch's running cables are probed from both ends, which shows up a duplicate GUID. The others
// get their second probe when they are armed. An adapter's port belongs to the first to find it,
// but of two with one GUID the one that carries traffic wins, or else the one in its remembered
// place.
bool Survey::may_claim(PortRef near, PortRef far) {
  const PortRecord& port = inventory_.port(far);
  if (inventory_.leads_out(far)) {
    if (port.link_trouble == Trouble::too_far) return true;
    // That port has been probed and did not find this one, so this may be a twin of its switch.
    if (port.link_trouble != Trouble::none && inventory_.answers(far)) return false;
    const bool states_differ = marks(far).checked && port.is_active() &&
                               inventory_.port(near).info.state() == PortState::init;
    return !inventory_.port(near).is_active() && !port.seen && (!port.read || port.is_up()) &&
           !states_differ && marks(far).probes == 0;
  }
  const PortRef holder = inventory_.peer(far);
  if (holder == near) return false;
  if (!holder) return true;
  return !inventory_.port(holder).is_active() &&
         (inventory_.port(near).is_active() ||
          (is_remembered(near, port.guid) && !is_remembered(holder, port.guid)));
}

}  // namespace weft::discover
