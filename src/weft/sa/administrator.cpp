#include "weft/sa/administrator.hpp"

#include <algorithm>
#include <utility>

#include "weft/sa/registry/stored.hpp"

namespace weft::sa {

Result<std::unique_ptr<Administrator>> Administrator::open(const Surroundings& surroundings) {
  auto dispatcher = std::make_unique<Dispatcher>(surroundings.scheduler, surroundings.log);
  const auto opened = dispatcher->open(surroundings.port, surroundings.segmentation);
  if (!opened) return fail(opened);
  return std::unique_ptr<Administrator>(new Administrator(surroundings, std::move(dispatcher)));
}

Administrator::Administrator(const Surroundings& surroundings,
                             std::unique_ptr<Dispatcher> dispatcher)
    : dispatcher_(std::move(dispatcher)),
      registry_(surroundings.scheduler, surroundings.log),

      reporter_(dispatcher_->client(), registry_, surroundings.scheduler),
      fabric_records_(*this),
      device_records_(*this, surroundings.devices),
      path_records_(*this),
      services_(*this, registry_, surroundings.scheduler),
      subscriptions_(*this, registry_),
      alias_guids_(*this, registry_, reporter_, surroundings.devices, surroundings.log) {
  const auto now = [&scheduler = surroundings.scheduler, wall_clock = surroundings.wall_clock] {
    return Moment{scheduler.now(), static_cast<std::int64_t>(wall_clock())};
  };
  state::WriteBehind& storage = surroundings.storage;
  for (Registered& entry : load_registrations(*storage.journal(), now(), surroundings.log))
    registry_.put(std::move(entry));
  registry_.on_change([this, &storage, now] {
    storage.save_soon(this, [this, &storage, now] {
      stage_registrations(*storage.journal(), registry_.all(), now());
    });
  });
}

void Administrator::publish(std::shared_ptr<const fabric::Subnet> subnet,
                            std::shared_ptr<const policy::PortPolicy> policy,
                            std::uint64_t prefix) {
  view_ = std::make_shared<const SubnetView>(std::move(subnet), std::move(policy), prefix,
                                             registry_.alias_owners(), view_.get());
  dispatcher_->set_view(view_);
  registry_.set_view(view_);
  reporter_.set_view(view_);
  for (Handler* handler : handlers_) handler->on_publish(view_);
}

void Administrator::withdraw() {
  view_.reset();
  dispatcher_->set_view(nullptr);
  registry_.set_view(nullptr);
  reporter_.set_view(nullptr);
  for (Handler* handler : handlers_) handler->on_withdraw();
}

void Administrator::serve(wire::AttributeId attribute, std::initializer_list<wire::Method> methods,
                          Handler& handler) {
  dispatcher_->serve(attribute, methods, handler);
  if (std::ranges::count(handlers_, &handler) == 0) handlers_.push_back(&handler);
}

void Administrator::set_multicast(const MulticastSource& source) {
  fabric_records_.set_multicast(source);
  path_records_.set_multicast(source);
}

void Administrator::complete(RequestId request, Answer answer) {
  dispatcher_->complete(request, std::move(answer));
}

void Administrator::announce_group(wire::TrapNumber trap, const Gid& mgid, PKey partition) {
  reporter_.announce_group(trap, mgid, partition);
}

}  // namespace weft::sa
