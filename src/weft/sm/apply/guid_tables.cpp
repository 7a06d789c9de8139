#include "weft/sm/apply/guid_tables.hpp"

namespace weft::sm {
namespace {

// Sweeps share the client's window.
constexpr std::size_t kGuidWritesInFlight = 16;
// So that thousands of ports that fail together are listed once.
constexpr Duration kGuidReportDelay = std::chrono::milliseconds(100);

}  // namespace

GuidTables::GuidTables(const Surroundings& surroundings, Manager& manager)
    : scheduler_(surroundings.scheduler),
      faults_(surroundings.faults),
      manager_(manager),
      report_timer_(scheduler_) {
  manager.add_reconciler(*this);
}

void GuidTables::want(const Place& port, std::uint8_t block, const wire::GuidInfo& guids) {
  wishes_.try_emplace({port, block}, scheduler_).first->second.guids = guids;
  queue({port, block});
}

void GuidTables::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                            const std::shared_ptr<const Plan>& /*plan*/) {
  if (!std::exchange(subnet_, subnet)) courier_.emplace(manager_.smp_client(), kGuidWritesInFlight);
  for (const auto& [block, wish] : wishes_) {
    if (!wish.rest.running()) queue(block);
  }
}

void GuidTables::on_withdraw() {
  subnet_.reset();
  courier_.reset();
  for (auto& [block, wish] : wishes_) {
    wish.is_under_way = false;
    forgive(wish);
  }
}

void GuidTables::queue(const Block& block) {
  if (!courier_ || std::exchange(wishes_.at(block).is_under_way, true)) return;
  courier_->post([this, block] { write(block); });
  courier_->then({});
}

void GuidTables::write(const Block& block) {
  Wish& wish = wishes_.at(block);
  const PortRef port = subnet_->topology->find(block.first);
  if (!port || !subnet_->inventory.path_to(port) || !manager_.may_write()) {
    wish.is_under_way = false;
    return forgive(wish);
  }
  mad::SmpTarget agent = discover::agent_of(subnet_->inventory, port);
  agent.is_in_doubt = true;
  const auto on_reply = [this, block, &wish, sent = wish.guids,
                         name = subnet_->topology->name(port)](const auto& reply) {
    if (wish.guids != sent) return write(block);
    wish.is_under_way = false;
    if (reply) {
      forgive(wish);
      return void(wishes_.erase(block));
    }
    wish.setback.note(
        {fmt::format("{} has not taken its alias GUIDs: {}.", name, to_string(reply.error())),
         "Check that adapter.", block.first},
        scheduler_.now());
    if (wish.setback.is_worth_reporting()) report_soon();
    wish.rest.start(wish.setback.resting_until - scheduler_.now(), [this, block] { queue(block); });
  };
  courier_->set(agent, block.second, wish.guids, on_reply);
}

void GuidTables::forgive(Wish& wish) {
  wish.rest.stop();
  if (std::exchange(wish.setback, {}).is_worth_reporting()) report_soon();
}

void GuidTables::report_soon() {
  if (report_timer_.running()) return;
  report_timer_.start(kGuidReportDelay, [this] {
    std::vector<Fault> open;
    for (const auto& [block, wish] : wishes_) {
      if (wish.setback.is_worth_reporting()) open.push_back(wish.setback.fault);
    }
    faults_.update(Fault::Topic::alias_guids, std::move(open));
  });
}

}  // namespace weft::sm
