#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/apply/port_settings.hpp"
#include "weft/sm/apply/port_writer.hpp"
#include "weft/sm/apply/stages.hpp"

namespace weft::sm {
namespace {

using fabric::PortRecord;
using wire::PortInfo;
using wire::PortState;

PortInfo wanted_for(const Programming& job, PortRef ref) {
  return wanted_port_info(job.inventory.port(ref).info, ref, job.plan, job.inventory, job.settings);
}

/// Some devices ignore some settings. Sending those again would change nothing.
bool needs_write(const PortRecord& port, const PortInfo& wanted) {
  const std::uint64_t digest = difference(port.info, wanted);
  return digest != 0 && digest != port.settled;
}

/// A port that shows the wrong MTU or lanes whatever it is sent must not be taken down for ever.
PortInfo wanted_within_patience(Programming& job, PortRef ref) {
  constexpr unsigned kMostResets = 2;
  const PortRecord& port = job.inventory.port(ref);
  const PortInfo wanted = wanted_for(job, ref);
  if (ref.number == 0 || !port.is_active() || !changes_link(port.info, wanted)) return wanted;
  if (job.inventory.edit(ref).link_resets++ < kMostResets) return wanted;
  job.inventory.edit(ref).note_refusal(fabric::Extra::new_link_settings);
  // The plan has counted on its lanes.
  job.changed.places.insert(fabric::place_of(job.topology(), ref));
  return wanted_for(job, ref);
}

bool can_reregister(const PortRecord& port) {
  return port.info.has(wire::capability::kClientReregistration);
}

void ask_to_reregister(Programming& job, PortRef ref) {
  job.out_of_touch.insert(fabric::place_of(job.topology(), ref));
  job.to_reregister.push_back(ref);
}

void accept_port_info(Programming& job, PortRef ref, const PortInfo& sent, const PortInfo& now) {
  PortRecord& port = job.inventory.edit(ref);
  const PortState expected = std::max(port.info.state(), sent.state());
  // A manager that starts on a port before that has a LID can send no trap.
  if (now.has(wire::capability::kIsSm) && !port.info.has(wire::capability::kIsSm)) {
    job.changed.places.insert(fabric::place_of(job.topology(), ref));
  }
  port.info = now;
  if (sent.state() == PortState::down) {
    // Both ends pass through Down to Init, for which arming waits. The switch notes the change.
    for (const PortRef end : {ref, job.topology().port(ref).peer}) {
      job.inventory.edit(end).info.set_state(PortState::init);
      auto& switch_info = job.inventory.nodes.edit(end.node).switch_info;
      if (switch_info) switch_info->set_port_state_change(true);
    }
  } else if (now.state() < expected) {
    job.changed.places.insert(fabric::place_of(job.topology(), ref));
    job.fail(ref, "its PortInfo", "its link went down");
  } else if (expected < PortState::active && port.is_active() && ref.number != 0 &&
             job.inventory.endport_of(ref) == ref && can_reregister(port)) {
    // Another master has activated it since the survey.
    ask_to_reregister(job, ref);
  }
  if (port.is_active())
    job.taken_down.erase(cable_of(job.topology(), ref, job.topology().port(ref).peer));
  port.settled = difference(port.info, wanted_for(job, ref));
}

void write_port(Programming& job, PortRef ref, const PortInfo& sent) {
  if (sent.state() == PortState::down)
    job.taken_down.insert(cable_of(job.topology(), ref, job.topology().port(ref).peer));
  write_port_info(job, ref, sent, [&job, ref, sent](const PortInfo& now) {
    accept_port_info(job, ref, sent, now);
  });
}

/// If not, the SA knows nothing of the port's groups and subscriptions.
bool was_published(const Programming& job, PortRef ref) {
  const Place place = fabric::place_of(job.topology(), ref);
  if (!job.published || !job.published->manages(place)) return false;
  const Topology& old = *job.published->topology;
  const PortRef old_ref{*old.find(place.first), ref.number};
  // A running port that turns up on another cable is not the device that had its GUID.
  return ref.number == 0 || fabric::place_of(old, old.port(old_ref).peer) ==
                                fabric::place_of(job.topology(), job.topology().port(ref).peer);
}

void program_endport(Programming& job, PortRef ref) {
  PortInfo wanted = wanted_within_patience(job, ref);
  const PortRecord& port = job.inventory.port(ref);
  const bool is_news = !was_published(job, ref) ||
                       wanted.master_sm_lid() != port.info.master_sm_lid() ||
                       wanted.lid() != port.info.lid();
  const Place place = fabric::place_of(job.topology(), ref);
  if (!port.is_active() || !can_reregister(port)) {
    job.out_of_touch.erase(place);
  } else if (is_news || job.out_of_touch.contains(place)) {
    ask_to_reregister(job, ref);
  }
  if (!needs_write(port, wanted)) return;
  // A host's link takes a new MTU or new lanes only by going through Down.
  if (ref.number != 0 && changes_link(port.info, wanted)) wanted.set_state(PortState::down);
  write_port(job, ref, wanted);
}

LinkEnds kind_of_end(const Topology& topology, PortRef ref) {
  if (!topology.node(ref.node).is_switch()) return LinkEnds::hosts;
  const PortRef far = topology.port(ref).peer;
  return !far || topology.node(far.node).is_switch() ? LinkEnds::trunks : LinkEnds::facing_hosts;
}

void advance_port(Programming& job, PortRef ref, PortState state) {
  const PortRecord& port = job.inventory.port(ref);
  if (port.info.state() >= state || !port.is_up()) return;
  if (ref.number == 0 && !job.topology().node(ref.node).enhanced_port0) return;
  const PortRef far = job.topology().port(ref).peer;
  if (far && !job.can_write(far)) {
    if (kind_of_end(job.topology(), ref) == LinkEnds::trunks)
      job.fail({far.node, 0}, "its links Active", "no answer");
    return;
  }
  PortInfo wanted = wanted_for(job, ref);
  wanted.set_state(state);
  const bool is_endport = job.inventory.endport_of(ref) == ref;
  wanted.set_client_reregister(state == PortState::active && is_endport && can_reregister(port));
  write_port(job, ref, wanted);
}

/// Of the two ends of a link, one probes it: for choice the one that the survey did not use.
bool is_prober(const Programming& job, PortRef near, PortRef far) {
  const auto fitness = [&](PortRef end) {
    const bool can_probe =
        job.inventory.leads_out(end) && job.path_to(end).hops() < wire::DirectedPath::kMaxHops;
    return std::tuple(can_probe, !job.inventory.port(end).probed, end);
  };
  return fitness(near) > fitness(far);
}

void confirm_link(Programming& job, PortRef near, PortRef far) {
  job.courier.get<wire::NodeInfo>(
      discover::agent_beyond(job.inventory, near), 0, [&job, near, far](const auto& reply) {
        if (reply && reply->node_guid() == job.topology().node(far.node).guid &&
            reply->local_port() == far.number)
          return;
        for (const PortRef end : {near, far})
          job.changed.places.insert(fabric::place_of(job.topology(), end));
        if (!job.topology().port(near).peer) return;
        job.fail(near, "its link Active",
                 reply ? "another node is at the far end" : to_string(reply.error()));
      });
}

/// By node: the switches that are left out of the plan, and have running hosts behind them. Those
/// hosts keep their keys whatever the policy says, and could use them to send into the fabric.
std::vector<bool> find_switches_before_lost_tenants(const Programming& job) {
  std::vector<bool> found(job.plan.managed.size());
  if (job.plan.lost_trunks || job.plan.policy->policy().partitions == policy::open_partitions())
    return found;
  std::vector<NodeIndex> open;
  for (NodeIndex node = 0; node < found.size(); ++node) {
    const fabric::Node& device = job.topology().node(node);
    if (job.plan.managed[node] || device.is_built_in) continue;
    found[node] = std::ranges::any_of(job.topology().sockets(node), [&](PortRef port) {
      return job.inventory.leads_out_of_sight(port);
    });
    if (found[node] || !device.is_switch()) open.push_back(node);
  }
  for (std::size_t next = 0; next < open.size(); ++next) {
    for (const PortRecord& port : job.inventory.nodes[open[next]].ports) {
      const NodeIndex far = port.seen.node;
      if (!port.seen || !port.is_active() || job.plan.managed[far] || found[far] ||
          !job.topology().node(far).is_switch())
        continue;
      found[far] = true;
      open.push_back(far);
    }
  }
  return found;
}

}  // namespace

void program_local_endport(Programming& job) {
  if (job.can_write(job.inventory.local)) program_endport(job, job.inventory.local);
}

void program_endports(Programming& job) {
  job.courier.for_each_of(job.plan.changed.endports, [&job](PortRef ref) {
    if (job.inventory.nodes[ref.node].is_settled) return;
    if (!job.can_write(ref)) return void(job.out_of_touch.insert(place_of(job.topology(), ref)));
    if (ref != job.inventory.local) program_endport(job, ref);
  });
}

void program_switch_ports(Programming& job) {
  job.for_each_port([&job](PortRef ref) {
    if (job.inventory.endport_of(ref) == ref) return;
    PortInfo wanted = wanted_within_patience(job, ref);
    const PortRecord& port = job.inventory.port(ref);
    if (!needs_write(port, wanted)) return;
    // Both ends need their lanes before either is armed. Other settings can wait for that write.
    const bool in_init = port.info.state() == PortState::init;
    const bool link_changes = changes_link(port.info, wanted);
    if (in_init && !link_changes) return;
    if (!in_init && link_changes) wanted.set_state(PortState::down);
    write_port(job, ref, wanted);
  });
}

void program_fdr10(Programming& job) {
  constexpr std::uint8_t kTurnOff = 2;
  if (job.settings.fdr10 == 0) return;
  const bool enables = job.settings.fdr10 != kTurnOff;
  job.for_each_port([&job, enables](PortRef ref) {
    const PortRecord& port = job.inventory.port(ref);
    if (!(enables ? port.may_enable_fdr10 : port.fdr10) || port.refuses(fabric::Extra::fdr10))
      return;
    wire::MlnxPortInfo wanted;
    wanted.set_state_change_enable(1);
    wanted.set_link_speed_enabled(enables ? wire::MlnxPortInfo::kFdr10 : 0);
    job.courier.set(job.agent_of(ref), ref.number, wanted, [&job, ref](const auto& reply) {
      job.inventory.edit(ref).may_enable_fdr10 = false;
      if (!reply) job.inventory.edit(ref).note_refusal(fabric::Extra::fdr10);
    });
  });
}

void arm_links(Programming& job) {
  job.for_each_port([&job](PortRef ref) { advance_port(job, ref, PortState::armed); });
}

void confirm_armed_links(Programming& job) {
  job.for_each_socket([&job](PortRef near) {
    const PortRecord& port = job.inventory.port(near);
    const PortRef far = job.inventory.peer(near);
    if (!far || port.is_active() || !job.can_write(near)) return;
    // A drained cable is never armed. Its second probe may yet show that it leads to a switch's
    // twin.
    const bool is_due = job.topology().port(near).peer
                            ? port.info.state() == PortState::armed && job.can_write(far)
                            : !port.probed && port.link_trouble == fabric::Trouble::none &&
                                  job.inventory.leads_out(near) && job.inventory.answers(far);
    if (is_due && is_prober(job, near, far)) confirm_link(job, near, far);
  });
}

void activate_links(Programming& job, LinkEnds ends) {
  job.for_each_port([&job, ends](PortRef ref) {
    if (kind_of_end(job.topology(), ref) == ends) advance_port(job, ref, PortState::active);
  });
}

void reregister_clients(Programming& job) {
  job.courier.for_each(job.to_reregister.size(), [&job](std::size_t i) {
    const PortRef ref = job.to_reregister[i];  // replies may add to the list
    if (!job.can_write(ref)) return;
    PortInfo wanted = wanted_for(job, ref);
    wanted.set_client_reregister(true);
    job.out_of_touch.erase(fabric::place_of(job.topology(), ref));
    write_port(job, ref, wanted);
  });
}

void reset_unknown_links(Programming& job) {
  const std::vector<bool> hides_tenants = find_switches_before_lost_tenants(job);
  for (const NodeIndex node : job.focus.switches) {
    for (const PortRef ref : job.topology().sockets(node)) {
      const PortRecord& port = job.inventory.port(ref);
      const bool unknown = port.link_trouble != fabric::Trouble::none && !port.seen &&
                           !std::ranges::binary_search(job.plan.inlets, ref);
      const PortRef far = job.inventory.peer(ref);
      const bool is_cut_off = far && hides_tenants[far.node] && !job.inventory.answers(far);
      if (!(unknown || is_cut_off) || port.info.state() <= PortState::init || !job.can_write(ref))
        continue;
      if (is_cut_off) job.taken_down.insert(cable_of(job.topology(), ref, far));
      PortInfo reset = neutral(port.info);
      reset.set_state(PortState::down);
      write_port_info(job, ref, reset, [&job, ref](const PortInfo&) {
        job.inventory.edit(ref).info.set_state(PortState::init);
      });
    }
  }
}

}  // namespace weft::sm
