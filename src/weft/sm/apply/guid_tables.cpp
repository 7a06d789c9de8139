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
      client_(manager.smp_client()),
      report_timer_(scheduler_) {
  manager.add_reconciler(*this);
}

void GuidTables::want(const Place& port, std::uint8_t block, const wire::GuidInfo& guids) {
  Wish& wish = wishes_[{port, block}];
  wish.guids = guids;
  if (courier_ && !std::exchange(wish.is_under_way, true)) queue({port, block});
}

void GuidTables::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                            const std::shared_ptr<const Plan>& /*plan*/) {
  if (std::exchange(subnet_, subnet)) return;
  courier_.emplace(client_, kGuidWritesInFlight);
  for (const auto& [block, wish] : std::exchange(wishes_, {}))
    want(block.first, block.second, wish.guids);
}

void GuidTables::on_withdraw() {
  subnet_.reset();
  courier_.reset();
  report_timer_.stop();
  faults_.update(Fault::Topic::alias_guids, {});
}

void GuidTables::queue(const Block& block) {
  courier_->post([this, block] { write(block); });
  courier_->then({});
}

void GuidTables::write(const Block& block) {
  const fabric::PortRef port = subnet_->topology->find(block.first);
  if (!port || !subnet_->inventory.path_to(port)) return forget(block);
  mad::SmpTarget agent = discover::agent_of(subnet_->inventory, port);
  agent.is_in_doubt = true;
  const wire::GuidInfo sent = wishes_.at(block).guids;
  const auto on_reply = [this, block, sent,
                         name = subnet_->topology->name(port)](const auto& reply) {
    Wish& wish = wishes_.at(block);
    if (reply) return wish.guids == sent ? forget(block) : write(block);
    wish.setback.note(
        {fmt::format("{} has not taken its alias GUIDs: {}.", name, to_string(reply.error())),
         "Check that adapter.", block.first},
        scheduler_.now());
    if (wish.setback.is_worth_reporting()) report_soon();
    scheduler_.call_after(wish.setback.resting_until - scheduler_.now(),
                          courier_->unless_abandoned([this, block] { queue(block); }));
  };
  courier_->set(agent, block.second, sent, on_reply);
}

void GuidTables::forget(const Block& block) {
  if (wishes_.extract(block).mapped().setback.is_worth_reporting()) report_soon();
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
