#include "weft/sa/administrator.hpp"

#include <utility>

#include "weft/sa/records/records.hpp"
#include "weft/sa/registry/services.hpp"
#include "weft/sa/registry/subscriptions.hpp"

namespace weft::sa {

Result<std::unique_ptr<Administrator>> Administrator::open(const Surroundings& surroundings) {
  auto dispatcher =
      std::make_unique<Dispatcher>(surroundings.scheduler, surroundings.devices, surroundings.log);
  const auto opened = dispatcher->open(surroundings.port, surroundings.segmentation);
  if (!opened) return fail(opened);
  return std::unique_ptr<Administrator>(new Administrator(surroundings, std::move(dispatcher)));
}

Administrator::Administrator(const Surroundings& surroundings,
                             std::unique_ptr<Dispatcher> dispatcher)
    : surroundings_(surroundings),
      dispatcher_(std::move(dispatcher)),
      registry_(surroundings.scheduler, surroundings.log),
      reporter_(dispatcher_->client(), registry_, surroundings.scheduler),
      device_reader_(*dispatcher_, surroundings.devices),
      path_records_(*dispatcher_),
      alias_guids_(*dispatcher_, registry_, reporter_, surroundings.devices, surroundings.log) {
  serve_fabric_records(*dispatcher_);
  serve_device_records(*dispatcher_, device_reader_, surroundings.devices);
  serve_services(*dispatcher_, registry_, surroundings.scheduler);
  serve_subscriptions(*dispatcher_, registry_);

  load_registry();
  registry_.on_change([this] {
    surroundings_.storage.save_soon(this, [this] {
      stage_registrations(*surroundings_.storage.journal(), registry_.all(), now());
    });
  });
}

Moment Administrator::now() const {
  return {surroundings_.scheduler.now(), static_cast<std::int64_t>(surroundings_.wall_clock())};
}

void Administrator::load_registry() {
  const auto former = registry_.all();
  for (const auto& entry : *former) registry_.put({entry->port});
  for (Registered& entry :
       load_registrations(*surroundings_.storage.journal(), now(), surroundings_.log))
    registry_.put(std::move(entry));
}

void Administrator::recall() {
  if (are_registrations_mirrored(*surroundings_.storage.journal())) load_registry();
}

void Administrator::publish(std::shared_ptr<const fabric::Subnet> subnet,
                            std::shared_ptr<const policy::PortPolicy> policy, std::uint64_t prefix,
                            std::shared_ptr<const fabric::VirtualDirectory> virtual_ports) {
  view_ = std::make_shared<const SubnetView>(std::move(subnet), std::move(policy), prefix,
                                             registry_.alias_owners(), view_.get(),
                                             std::move(virtual_ports));
  dispatcher_->set_view(view_);
  registry_.set_view(view_);
  reporter_.set_view(view_);
  path_records_.forget_routes();
  alias_guids_.set_view(view_);
  if (multicast_ != nullptr) multicast_->on_publish(view_);
}

void Administrator::note_virtual_port(VirtualHandle before, VirtualHandle after) {
  if (before && !before->is_served) before.reset();
  if (after && !after->is_served) after.reset();
  if (!before && !after) return;
  if (multicast_ != nullptr) multicast_->on_virtual_port(before, after);
  if (!view_) return;
  const bool stays = before && after && before->guid == after->guid;
  const auto announce = [&](wire::TrapNumber trap, const VirtualHandle& port,
                            const VirtualHandle& other) {
    const Party party = view_->party(port);
    if (party && port->is_active() && !(stays && other->is_active()))
      reporter_.announce_guid(trap, *view_, party, port->guid);
  };
  announce(wire::TrapNumber::gid_out_of_service, before, after);
  announce(wire::TrapNumber::gid_in_service, after, before);
  if (stays) return;
  // One that comes up afresh may have gone down while no manager was there to see it.
  for (const VirtualHandle& port : {before, after && !after->is_active() ? after : nullptr}) {
    if (port && !registry_.of(port->guid).empty()) registry_.put({port->guid});
  }
  if (before) reporter_.forget(before->guid);
  if (before) dispatcher_->forget({.guest = before->guid});
  if (after) alias_guids_.yield_to(after->guid);
}

void Administrator::withdraw() {
  view_.reset();
  dispatcher_->set_view(nullptr);
  registry_.set_view(nullptr);
  reporter_.set_view(nullptr);
  device_reader_.abandon_all();
  path_records_.forget_routes();
  alias_guids_.set_view(nullptr);
  if (multicast_ != nullptr) multicast_->on_withdraw();
}

void Administrator::set_multicast(MulticastSource& source, const Handler& handler) {
  using enum wire::Method;
  multicast_ = &source;
  dispatcher_->set_multicast(source);
  dispatcher_->serve(wire::McMemberRecord::kId, {get, get_table, set, remove}, handler);
}

}  // namespace weft::sa
