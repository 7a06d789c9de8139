#include "weft/sm/virtual/visit.hpp"

#include <algorithm>

#include "weft/fabric/key_blocks.hpp"

namespace weft::sm {
namespace {

using policy::Virtualization;

// A function that is reset may lose its table. No reset and no change of guest is taken to be
// quicker than this and one retry.
constexpr Duration kLongestWaitToActivate = std::chrono::milliseconds(500);

mad::Failure ignored_by_adapter() {
  return {.kind = mad::Failure::Kind::malformed, .detail = "the adapter ignored it"};
}

wire::VPortInfo vport_info_for(const VirtualPort& port, Lid lid) {
  wire::VPortInfo info;
  info.set_port_guid(port.guid);
  info.set_lid_required(port.needs_lid);
  info.set_lid(lid);
  info.set_lid_by_index(port.lid_by_index);
  return info;
}

}  // namespace

mad::SmpTarget Visit::agent() const {
  mad::SmpTarget target =
      discover::agent_of(site_.scene.inventory, site_.scene.reachable_host(adapter()));
  target.is_in_doubt = true;
  return target;
}

void Visit::end() {
  const Outcome outcome = outcome_;
  std::exchange(done_, nullptr)(outcome);
}

bool Visit::is_current(const std::optional<VirtualPort>& port) {
  const VirtualAdapter* now = directory_.adapter(host_);
  if (now != nullptr && site_.scene.reachable_host(*now) &&
      (!port || (record_of(port->index).is_up() && record_of(port->index).guid == port->guid &&
                 record_of(port->index).refusal == port->refusal)))
    return true;
  outcome_.is_cut_short = true;
  end();
  return false;
}

bool Visit::may_add() {
  const bool may = site_.may_add();
  outcome_.is_cut_short = outcome_.is_cut_short || !may;
  return may;
}

VirtualPort Visit::record_of(wire::VPortIndex index) const {
  const VirtualHandle port = adapter().find(index);
  return port ? *port : adapter().base;
}

void Visit::record(VirtualPort port) {
  if (port.index != 0) return directory_.put(std::move(port));
  VirtualAdapter changed = adapter();
  changed.base = std::move(port);
  directory_.describe(std::move(changed));
}

template <class Attribute>
void Visit::set(std::uint32_t modifier, const Attribute& value,
                std::function<void(const Attribute&)> next, std::optional<VirtualPort> port) {
  site_.courier.set(agent(), modifier, value,
                    [this, next = std::move(next), port = std::move(port)](const auto& reply) {
                      if (is_current(port)) reply ? next(*reply) : fail(reply.error(), port);
                    });
}

void Visit::fail(const mad::Failure& failure, const std::optional<VirtualPort>& port) {
  if (port) {
    VirtualPort doubted = record_of(port->index);
    doubted.must_reread = true;
    record(std::move(doubted));
  }
  if (!port || failure.kind == mad::Failure::Kind::timeout) {
    outcome_.failure = failure;
    return end();
  }
  if (!outcome_.refusal) outcome_.refusal = {port->index, failure};
  tend_from(port->index + 1U);
}

void Visit::start() {
  if (!errand_.must_read && adapter().status != VirtualAdapter::Status::unread) return tend_base();
  // The answer to a Set says as much as that to a Get.
  if (errand_.has_trapped && site_.scene.ports().manages() &&
      adapter().status == VirtualAdapter::Status::on)
    return write_adapter(true, true);
  site_.courier.get<wire::VirtualizationInfo>(agent(), 0, [this](const auto& reply) {
    if (is_current()) reply ? take_adapter(*reply) : fail(reply.error(), {});
  });
}

void Visit::write_adapter(bool is_enabled, bool state_change) {
  wire::VirtualizationInfo wanted;
  wanted.set_enabled(is_enabled);
  wanted.set_state_change(state_change);
  ++adapter_writes_;
  set<wire::VirtualizationInfo>(0, wanted, [this, is_enabled](const wire::VirtualizationInfo& now) {
    now.enabled() == is_enabled ? take_adapter(now) : fail(ignored_by_adapter(), {});
  });
}

void Visit::take_adapter(const wire::VirtualizationInfo& info) {
  const Virtualization mode = site_.scene.ports().policy->options.virtualization;
  if (mode == Virtualization::disable && info.enabled()) return write_adapter(false, false);
  if (mode != Virtualization::manage) return read_ports(info);
  if (adapter().status == VirtualAdapter::Status::misread)
    return info.enabled() ? read_ports(info) : end();
  if (!info.enabled()) {
    has_enabled_ = true;
    return write_adapter(true, true);
  }
  // Whether a 1 or a 0 clears the flag is not known, and nothing depends on it but further traps.
  info.state_change() && adapter_writes_ < 2 ? write_adapter(true, adapter_writes_ == 0)
                                             : read_ports(info);
}

void Visit::read_ports(const wire::VirtualizationInfo& info) {
  for (const wire::VPortIndex index : std::exchange(errand_.doubted, {})) {
    VirtualPort port = record_of(index);
    port.must_reread = port.is_up();
    if (port.index == index) record(std::move(port));
  }
  is_base_fresh_ = !adapter().base.is_active() || adapter().base.must_reread;
  discover::read_virtual_ports(
      site_.courier, agent(), adapter(), info, [this, before = adapter()](const auto& found) {
        if (!is_current()) return;
        if (!found) return fail(found.error(), {});
        // A sweep has read it meanwhile, and may know better.
        if (adapter() != before) {
          outcome_.is_cut_short = true;
          return end();
        }
        site_.ledger.take(*found);
        if (!has_enabled_ || found->status != VirtualAdapter::Status::misread || found->base.guid)
          return tend_base();
        // Virtual port 0 may need what it cannot be given now, so the adapter goes back to how it
        // was.
        set<wire::VirtualizationInfo>(0, {}, [this](const wire::VirtualizationInfo&) { end(); });
      });
}

// Virtual port 0 may be the physical port under another name, or have a table and a state of its
// own. So it is written only if it still differs when it has just been read.
void Visit::tend_base() {
  if (!site_.scene.ports().manages() || adapter().status != VirtualAdapter::Status::on)
    return end();
  const VirtualPort base = adapter().base;
  if (!base.is_up()) return tend_from(1);
  const std::vector<PKey> wanted = site_.scene.base_table(adapter());
  const bool may_write =
      base.is_active()
          ? site_.scene.has_removed_keys ? site_.may_add() : site_.scene.must_remove_keys(adapter())
          : may_add();
  const PortRef host = site_.scene.reachable_host(adapter());
  if (!may_write || !site_.scene.inventory.port(host).is_active() ||
      (base.is_active() && !differ(base.table, wanted)))
    return tend_from(1);
  if (!is_base_fresh_) {
    errand_ = {.must_read = true, .must_reregister = errand_.must_reregister, .doubted = {0}};
    return start();
  }
  has_added_ = has_added_ || site_.scene.has_removed_keys;
  write_table(base, wanted,
              [this, base] { base.is_active() ? tend_from(1) : activate(record_of(0)); });
}

void Visit::tend_from(std::size_t index) {
  const VirtualScene& scene = site_.scene;
  const std::vector<VirtualHandle>& ports = adapter().ports;
  for (auto next = std::ranges::lower_bound(ports, index, {}, &VirtualPort::index);
       next != ports.end(); ++next) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a write replaces the handle
    const VirtualHandle port = *next;
    if (!port->is_up() || port->must_reread) continue;
    const Obstacle obstacle = scene.obstacle_for(adapter(), *port);
    if (!port->is_active()) {
      if (obstacle == Obstacle::none &&
          scene.inventory.port(scene.reachable_host(adapter())).is_active() && may_add())
        return admit(*port);
      continue;
    }
    const policy::KeyTableChange change = scene.change_for(*port, port->table);
    const Next again = [this, port] { tend_from(port->index); };
    if (differ(port->table, change.narrowed)) return write_table(*port, change.narrowed, again);
    const Lid lid = scene.lid_for(*port);
    if ((lid == port->lid && !differ(port->table, change.wanted)) ||
        obstacle == Obstacle::unplanned || obstacle == Obstacle::refused || !may_add())
      continue;
    has_added_ = true;
    return lid == port->lid ? write_table(*port, change.wanted, again) : change_lid(*port);
  }
  reregister();
}

void Visit::change_lid(const VirtualPort& port) {
  const Lid lid = site_.scene.lid_for(port);
  wire::VPortInfo wanted = vport_info_for(port, lid);
  wanted.set_client_reregister(true);
  set<wire::VPortInfo>(
      wire::vport_modifier(port.index), wanted,
      [this, port, lid](const wire::VPortInfo& now) {
        if (now.lid() != lid || now.port_guid() != port.guid)
          return fail(ignored_by_adapter(), port);
        VirtualPort moved = record_of(port.index);
        moved.lid = lid;
        record(site_.scene.as_served(adapter(), std::move(moved)));
        tend_from(port.index);
      },
      port);
}

// The whole table is written, since it is that of the function's last user.
void Visit::admit(const VirtualPort& port) {
  VirtualPort blank = port;
  blank.table.clear();
  record(blank);
  write_table(blank, site_.scene.change_for(port, {}).wanted, [this, port] {
    // The hypervisor may have given the function to another guest meanwhile.
    site_.courier.get<wire::VPortInfo>(
        agent(), wire::vport_modifier(port.index),
        [this, port, written = site_.scheduler.now()](const auto& reply) {
          if (!is_current(port)) return;
          if (!reply) return fail(reply.error(), port);
          const VirtualPort ready = record_of(port.index);
          const bool is_same = reply->port_guid() == port.guid &&
                               reply->state() == wire::PortState::init &&
                               reply->lid_required() == port.needs_lid &&
                               site_.scheduler.now() - written < kLongestWaitToActivate;
          if (is_same && may_add() &&
              site_.scene.obstacle_for(adapter(), ready) == Obstacle::none &&
              !differ(ready.table, site_.scene.change_for(ready, ready.table).wanted))
            return activate(ready);
          VirtualPort waiting = ready;
          waiting.table.clear();
          record(std::move(waiting));
          outcome_.is_cut_short = true;
          tend_from(port.index + 1U);
        });
  });
}

void Visit::activate(const VirtualPort& port) {
  VirtualPort ready = port;
  if (port.index != 0) {
    ready.lid = port.needs_lid ? site_.scene.ports().lids->of(port) : Lid();
    // The SA must know it before its first request.
    record(ready = site_.scene.as_served(adapter(), std::move(ready), true));
  }
  wire::VPortInfo wanted = vport_info_for(ready, ready.lid);
  wanted.set_state(wire::PortState::active);
  has_added_ = true;
  // A late retry could activate the function's next user.
  mad::SmpTarget target = agent();
  target.is_hasty = true;
  site_.courier.set(target, wire::vport_modifier(port.index), wanted,
                    [this, ready](const auto& reply) {
                      if (!is_current(ready)) return;
                      if (!reply) return fail(reply.error(), ready);
                      if (reply->port_guid() != ready.guid) return undo_activation(ready);
                      if (reply->state() != wire::PortState::active ||
                          (ready.needs_lid && reply->lid() != ready.lid))
                        return fail(ignored_by_adapter(), ready);
                      VirtualPort active = record_of(ready.index);
                      active.state = wire::PortState::active;
                      record(std::move(active));
                      confirm_keys(ready);
                    });
}

// If it was reset just before, it runs with whatever table its firmware starts it with.
void Visit::confirm_keys(const VirtualPort& port) {
  site_.courier.get<wire::VPortPKeyTable>(
      agent(), wire::vport_modifier(port.index), [this, port](const auto& reply) {
        if (!is_current(port)) return;
        if (!reply) return fail(reply.error(), port);
        VirtualPort running = record_of(port.index);
        fabric::note_key_block(running.table, 0, *reply, port.key_capacity);
        record(std::move(running));
        tend_from(std::max<std::size_t>(port.index, 1));
      });
}

void Visit::undo_activation(const VirtualPort& port) {
  write_table(port, std::vector<PKey>(port.key_capacity), [this] {
    outcome_.is_cut_short = true;
    end();
  });
}

void Visit::write_table(const VirtualPort& port, std::vector<PKey> wanted, Next next,
                        std::size_t below) {
  constexpr std::size_t kEntries = wire::PKeyTable::kEntries;
  std::size_t first = std::min<std::size_t>(below, port.key_capacity);
  do {
    if (first == 0) return next();
    first = (first - 1) / kEntries * kEntries;
  } while (!port.table.empty() &&
           fabric::key_block(port.table, first) == fabric::key_block(wanted, first));
  const wire::VPortPKeyTable block{fabric::key_block(wanted, first)};
  // Until it is known which keys a running port has, it counts as having the old ones and the new.
  VirtualPort pending = record_of(port.index);
  const std::vector<PKey> before = pending.table;
  if (pending.is_active()) {
    std::ranges::copy_if(wanted, std::back_inserter(pending.table),
                         [&](PKey key) { return key && !policy::allows(before, key); });
    record(std::move(pending));
  }
  set<wire::VPortPKeyTable>(
      wire::vport_modifier(port.index, first / kEntries), block,
      [=, this, next = std::move(next)](const wire::VPortPKeyTable& now) {
        VirtualPort written = record_of(port.index);
        written.table = before;
        fabric::note_key_block(written.table, first, now, port.key_capacity);
        const bool is_taken = fabric::key_block(written.table, first) == block;
        record(std::move(written));
        is_taken ? write_table(port, wanted, next, first) : fail(ignored_by_adapter(), port);
      },
      port);
}

void Visit::reregister() {
  if (!errand_.must_reregister || !may_add()) return end();
  wire::VirtualizationInfo wanted;
  wanted.set_enabled(true);
  wanted.set_client_reregister(true);
  set<wire::VirtualizationInfo>(0, wanted, [this](const wire::VirtualizationInfo&) {
    outcome_.has_reregistered = true;
    end();
  });
}

}  // namespace weft::sm
