#include "weft/daemon/administration.hpp"

#include <algorithm>
#include <utility>

namespace weft::daemon {

Administration::Administration(sm::Manager& manager, const sm::Surroundings& surroundings,
                               AdministrationOptions options)
    : manager_(manager), options_(std::move(options)), guid_tables_(surroundings, manager) {}

Result<std::unique_ptr<Administration>> Administration::open(sm::Manager& manager,
                                                             const sm::Surroundings& surroundings,
                                                             AdministrationOptions options) {
  const auto segmentation =
      options.is_on_ibsim ? mad::Segmentation::automatic : mad::Segmentation::library;
  std::unique_ptr<Administration> self(
      new Administration(manager, surroundings, std::move(options)));
  auto administrator = sa::Administrator::open({surroundings.port, surroundings.scheduler, *self,
                                                surroundings.storage, self->options_.wall_clock,
                                                surroundings.log, segmentation});
  if (!administrator) return fail(administrator);
  self->administrator_ = std::move(*administrator);
  manager.add_observer(*self);
  self->groups_.emplace(*self->administrator_, surroundings.scheduler, surroundings.log,
                        surroundings.faults);
  self->multicast_.emplace(surroundings, manager, *self->groups_);
  return self;
}

void Administration::on_plan(const sm::Plan& plan, const Inventory& /*inventory*/) {
  groups_->expect(plan.policy->policy());
}

void Administration::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                                const std::shared_ptr<const sm::Plan>& plan) {
  const Secret configured = plan->policy->policy().options.sa_key;
  if (!configured && !generated_key_) generated_key_ = options_.generate_key();
  administrator_->set_key(configured ? configured : generated_key_);
  administrator_->publish(subnet, plan->policy, manager_.settings().subnet_prefix,
                          manager_.virtual_ports());
}

void Administration::on_withdraw() { administrator_->withdraw(); }

void Administration::on_trap(Lid sender, const wire::Notice& notice) {
  administrator_->forward_trap(sender, notice);
}

void Administration::read(const Inventory& inventory, PortRef port, wire::AttributeId attribute,
                          std::uint32_t modifier, OnReply on_reply) {
  manager_.smp_client().submit(discover::agent_of(inventory, port), wire::Method::get, attribute,
                               modifier, {}, lifetime_.guard(std::move(on_reply)));
}

wire::SmInfo Administration::own_sm_info() const {
  wire::SmInfo info = manager_.own_info();
  info.set_guid({});
  info.set_sm_key({});
  return info;
}

bool Administration::is_trusted_manager(Guid port) const {
  return std::ranges::any_of(manager_.peers(), [&](const sm::PeerStatus& peer) {
    return peer.port_guid == port && peer.is_trusted;
  });
}

}  // namespace weft::daemon
