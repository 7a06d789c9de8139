#include "weft/sm/master.hpp"

#include "weft/routing/repair/repair.hpp"
#include "weft/sm/context.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::sm {
namespace {

// No trap can tell a manager about its own cable.
constexpr Duration kOwnLinkInterval = std::chrono::seconds(1);
constexpr Duration kQuietBeforeAudit = std::chrono::seconds(5);

}  // namespace

Master::Master(Context& context)
    : watch(*context.client, context.scheduler, context.settings,
            {[&context](const Place& place) { context.agenda.suspect(place); },
             [&context](Guid guid) {
               context.agenda.orders.wrong_tables.insert(guid);
               context.agenda.suspect({guid, 0});
             },
             [&context](const Place& place) {
               context.agenda.orders.scope.stale_keys.insert(place);
               context.agenda.request();
             },
             [&context](const Place& place, Secret key) {
               context.agenda.orders.scope.found_keys[place] = key;
             }}),
      virtual_ports(context),
      context_(context),
      courier_(*context.client),
      own_link_timer_(context.scheduler),
      audit_timer_(context.scheduler) {
  check_own_link();
}

void Master::publish(const Inventory& inventory) {
  auto outdated = std::exchange(published_, std::make_shared<const fabric::Subnet>(fabric::Subnet{
                                                plan->topology,
                                                {plan->written, &plan->written->tables},
                                                inventory,
                                                {plan->routes, &plan->routes->lanes}}));
  if (!plan->lost_trunks) endport_by_lid_.assign(plan->routes->tables.top_lid().value + 1, {});
  for (const PortRef ref : plan->changed.endports)
    endport_by_lid_[plan->topology->port(ref).lid.value] = ref;
  watch.follow(published_);
  for (Observer* observer : context_.observers) observer->on_publish(published_, plan);
  destroy_in_background(context_.scheduler, std::move(outdated));
}

PortRef Master::find_endport(Lid lid) const {
  return lid.value < endport_by_lid_.size() ? endport_by_lid_[lid.value] : PortRef();
}

void Master::audit_routes_soon() {
  audit_timer_.start(kQuietBeforeAudit, [this] {
    if (!plan->lost_trunks) return;
    const auto verdict = std::make_shared<verify::Verdict>();
    context_.scheduler.run_in_background(
        [verdict, audited = plan] {
          *verdict = verify::verify_routes(*audited->topology, audited->routes->tables);
        },
        courier_.unless_abandoned([this, verdict] {
          if (verdict->safe()) return;
          context_.log.error("The audit rejected a repair ({}), so all routes are made afresh. {}",
                             summary(*verdict), kReportBug);
          context_.agenda.requests.rebalance = true;
          context_.agenda.request();
        }));
  });
}

void Master::balance() {
  balancing_ = std::make_shared<Routing>(Routing{plan->topology});
  context_.scheduler.run_in_background(
      [result = balancing_, from = plan] {
        result->routes = std::make_shared<const routing::Routes>(
            routing::reroute(*from->routed_topology, *from->ideal, *from->topology).routes);
      },
      courier_.unless_abandoned([this, result = balancing_] {
        if (result != balancing_) return;
        context_.agenda.requests.balanced = *std::exchange(balancing_, nullptr);
        context_.agenda.request();
      }));
}

void Master::check_own_link() {
  own_link_timer_.start(kOwnLinkInterval, [this] {
    if (context_.agenda.is_held() || !context_.base || !context_.election->may_write())
      return check_own_link();
    const PortRef local = context_.base->inventory.local;
    const Guid guid = context_.base->topology.node(local.node).guid;
    const auto on_reply = [=, this,
                           before = context_.base->inventory.port(local).info](const auto& reply) {
      // While its own port is silent or reset, another manager may take over. A switch's port 0
      // shows a reset only by the loss of its LID.
      if (!reply ||
          (local.number != 0 ? reply->state() != before.state() : before.lid() && !reply->lid()))
        context_.agenda.suspect({guid, 0});
      check_own_link();
    };
    courier_.get<wire::PortInfo>(discover::agent_of(context_.base->inventory, local), local.number,
                                 on_reply);
  });
}

}  // namespace weft::sm
