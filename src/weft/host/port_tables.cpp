#include "weft/host/port_tables.hpp"

#include <functional>
#include <memory>

#include "weft/wire/tables.hpp"

namespace weft::host {
namespace {

constexpr Duration kTableLifetime = std::chrono::seconds(10);
/// After a doubt that proved groundless, which a peer may be able to cause at will.
constexpr Duration kCalmTime = std::chrono::seconds(1);
constexpr std::size_t kMostWaitingTasks = 16384;

/// Whether a block that an SMP has read differs from its part of `known`.
template <class Block, class Known, class Project>
bool block_differs(const wire::Smp& reply, const std::vector<Known>& known, Project project) {
  const auto block = wire::decode<Block>(reply.data());
  const std::size_t first = (reply.attribute_modifier() & 0xFFFFU) * Block::kEntries;
  for (std::size_t index = 0; index < Block::kEntries && first + index < known.size(); ++index) {
    if (block.entry(index) != std::invoke(project, known[first + index])) return true;
  }
  return false;
}

}  // namespace

PortTables::PortTables(mad::Scheduler& scheduler, LocalPort port)
    : scheduler_(scheduler), copy_{std::move(port)}, late_doubt_(scheduler) {
  copy_.gids = read_gids(copy_.port.name());
  read_at_ = scheduler.now();
}

mad::PortStatus PortTables::read_status() {
  mad::PortStatus& status = copy_.port.status;
  const std::optional<mad::PortStatus> fresh = read_port_status(port().name());
  if (fresh) status = *fresh;
  if (!fresh) status.state = wire::PortState::down;
  return status;
}

void PortTables::note_miss() {
  if (scheduler_.now() >= calm_until_ && !is_in_doubt()) doubt();
}

void PortTables::note_smp_reply(Lid sender, const wire::Smp& reply) {
  const bool is_own = reply.is_directed() ? reply.hop_count() == 0 : sender == port().status.lid;
  if (!is_own || reply.smp_status() != wire::Status::ok || !contradicts(reply)) return;
  const Duration calm = calm_until_ - scheduler_.now();
  calm > Duration{} ? late_doubt_.start(calm, [this] { doubt(); }) : doubt();
}

bool PortTables::contradicts(const wire::Smp& reply) const {
  const PortNumber own = port().status.number;
  switch (reply.attribute_id()) {
    case wire::PKeyTable::kId:
      // Only a switch heeds the port in the modifier.
      return (own != 0 || reply.attribute_modifier() >> 16U == 0) &&
             block_differs<wire::PKeyTable>(reply, port().p_keys, std::identity());
    case wire::GuidInfo::kId: return block_differs<wire::GuidInfo>(reply, gids(), &Gid::guid);
    case wire::PortInfo::kId: {
      const auto number = static_cast<PortNumber>(reply.attribute_modifier());
      const auto info = wire::decode<wire::PortInfo>(reply.data());
      return (number == 0 || number == own) &&
             (info.lid() != port().status.lid || info.lmc() != port().lmc ||
              (!gids().empty() && info.gid_prefix() != gids().front().prefix));
    }
    default: return false;
  }
}

void PortTables::refresh_if_old() {
  if (!is_reading_ && age() > kTableLifetime) start_reading();
}

void PortTables::when_read(mad::Task task) {
  std::vector<mad::Task>& tasks = awaiting_next_read_ ? *awaiting_next_read_ : *awaiting_this_read_;
  if (tasks.size() < kMostWaitingTasks) tasks.push_back(std::move(task));
}

// A read that is under way may have passed the entry that has changed.
void PortTables::doubt() {
  if (!awaiting_next_read_) awaiting_next_read_.emplace();
  if (!is_reading_) start_reading();
}

void PortTables::start_reading() {
  is_reading_ = true;
  awaiting_this_read_ = std::exchange(awaiting_next_read_, std::nullopt);
  const auto fresh = std::make_shared<std::optional<Copy>>();
  scheduler_.run_in_background(
      [fresh, name = port().name()] {
        if (auto found = read_local_port(name.device, name.number)) {
          *fresh = Copy{std::move(*found), read_gids(name)};
        }
      },
      lifetime_.guard([this, fresh] { on_read(std::move(*fresh)); }));
}

void PortTables::on_read(std::optional<Copy> fresh) {
  const bool is_news =
      fresh && (fresh->port.p_keys != port().p_keys || fresh->gids != gids() ||
                fresh->port.status.lid != port().status.lid || fresh->port.lmc != port().lmc);
  if (fresh) {
    copy_.port.status = fresh->port.status;
    copy_.port.lmc = fresh->port.lmc;
    copy_.port.has_link = fresh->port.has_link;
    copy_.port.p_keys = std::move(fresh->port.p_keys);
    copy_.gids = std::move(fresh->gids);
  }
  is_reading_ = false;
  read_at_ = scheduler_.now();
  const auto tasks = std::exchange(awaiting_this_read_, std::nullopt);
  if (tasks && !is_news) calm_until_ = read_at_ + kCalmTime;
  if (awaiting_next_read_) start_reading();
  if (!tasks) return;
  for (const mad::Task& task : *tasks) task();
}

}  // namespace weft::host
