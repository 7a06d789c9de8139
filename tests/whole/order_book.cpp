#include "whole/order_book.hpp"

#include <ranges>

#include "support/soundness.hpp"
#include "weft/console/command_report.hpp"
#include "whole/key_judge.hpp"
#include "whole/world.hpp"

namespace weft::test {
namespace {

using console::Command;
using orders::Topic;

bool is_set_in(const orders::Decisions& decisions, Topic topic, const state::Key& key) {
  const auto decision = decisions.find(topic, key);
  return decision && decision->value;
}

orders::Decisions decisions_on_disk(const ManagerHost& host) {
  MemoryStore copy = host.store;
  state::Journal journal(copy);
  return orders::Decisions::read(journal).value();
}

/// The ports that a master can see running, unless their GUID is in dispute.
std::vector<const sim::DevicePort*> running_hosts(const World& world, const ManagerHost& master) {
  std::vector<const sim::DevicePort*> ports;
  const auto view = master.daemon->console().board().view();
  for (const fabric::PortRef ref :
       endports_joined_to(active_topology(world.network), master.place)) {
    const sim::DevicePort& port = world.network.port(ref);
    const fabric::PortRef seen =
        view->plan->topology->find({port.device->info.node_guid(), ref.number});
    if (ref.number != 0 && port.peer && seen && view->subnet->inventory.carries_traffic(seen))
      ports.push_back(&port);
  }
  return ports;
}

}  // namespace

void OrderBook::set_member(ManagerHost& master, Guid port, PKey partition, bool is_member) {
  using Action = orders::PartitionChange::Verb;
  Command command{.verb = Command::Verb::partition};
  command.part_name = fmt::format("{} {}, {}", is_member ? "add" : "remove", port, partition);
  command.partition = {
      is_member ? Action::add : Action::remove, partition, {.has_ipoib = false}, {{port, {}}}};
  give(master, {Topic::member, {port.value, partition.value}}, is_member, command);
}

void OrderBook::set_drained(ManagerHost& master, const fabric::Place& part, bool is_drained) {
  give(master, {Topic::drain, {part.first.value, part.second}}, is_drained,
       {is_drained ? Command::Verb::drain : Command::Verb::restore, part,
        fmt::format("{} port {}", part.first, part.second)});
}

void OrderBook::undo_all(ManagerHost& master) {
  const auto all = master.daemon->mandate().orders();
  for (const fabric::Place& part : all->drained) set_drained(master, part, false);
  for (const policy::Grant& grant : all->grants)
    set_member(master, grant.guid, grant.partition, false);
}

void OrderBook::give(ManagerHost& master, const Subject& subject, bool is_set,
                     const Command& command) {
  Attempt& attempt = attempts_[subject].emplace_back(Attempt{&master, master.runs, is_set});
  master.daemon->console().execute(
      command, [=, this, &attempt](const console::CommandOutcome& outcome) {
        attempt.has_ended = true;
        if (!outcome) return;
        const auto view = attempt.master->daemon->console().board().view();
        const console::CommandReport report = make_report(*view, command, *outcome);
        attempt.is_acknowledged = report.left.empty();
        if (!attempt.is_acknowledged) return;
        world_.note("acknowledged: " + report.result);
        if (&attempt == &attempts_.at(subject).back()) judge_acknowledged(subject, attempt);
      });
}

void OrderBook::judge_acknowledged(const Subject& subject, Attempt& attempt) {
  const auto& [topic, key] = subject;
  const ManagerHost& master = *attempt.master;
  // Another master's decision may have come in meanwhile.
  if (is_set_in(master.daemon->mandate().orders()->decisions, topic, key) != attempt.is_set) return;
  const std::uint64_t clock =
      master.daemon->mandate().orders()->decisions.find(topic, key)->stamp.time;
  // Or it may be coming in now, and reaches the disk first.
  if (decisions_on_disk(master).find(topic, key).value_or(orders::Decision()).stamp.time < clock)
    world_.complain("lost: an acknowledged change is not on the master's disk");
  attempt.is_known_to_all = std::ranges::all_of(world_.managers, [&](const ManagerHost& host) {
    const auto stored = decisions_on_disk(host).find(topic, key);
    return stored && stored->stamp.time == clock;
  });
}

bool OrderBook::is_waiting() const {
  return std::ranges::any_of(attempts_, [](const auto& each) {
    const Attempt& last = each.second.back();
    return !last.has_ended && last.master->daemon && last.master->runs == last.run;
  });
}

bool OrderBook::may_gain(Guid port, PKey partition) const {
  const auto found = attempts_.find({Topic::member, {port.value, partition.value}});
  if (found == attempts_.end()) return false;
  for (const Attempt& attempt : std::views::reverse(found->second)) {
    if (attempt.is_set || attempt.is_known_to_all) return attempt.is_set;
  }
  return false;
}

bool OrderBook::was_loss_reported(const Subject& subject) const {
  std::set<std::pair<const ManagerHost*, std::size_t>> masters;
  for (const auto& [other, attempts] : attempts_) {
    const bool is_related =
        other.second[0] == subject.second[0] ||
        (subject.first == Topic::member && other.second[1] == subject.second[1]);
    if (other.first != subject.first || !is_related) continue;
    for (const Attempt& attempt : attempts) masters.emplace(attempt.master, attempt.run);
  }
  const std::string named = subject.first == Topic::member
                                ? fmt::format("added the port {}", Guid(subject.second[0]))
                                : "restored";
  return masters.size() > 1 && std::ranges::any_of(world_.managers, [&](const ManagerHost& host) {
           return std::ranges::any_of(host.log.lines, [&](const std::string& line) {
             return line.starts_with("Lost: ") && line.find(named) != std::string::npos;
           });
         });
}

std::string OrderBook::find_loss(const ManagerHost& master) const {
  for (const auto& [subject, attempts] : attempts_) {
    const auto& [topic, key] = subject;
    const bool is_set = is_set_in(master.daemon->mandate().orders()->decisions, topic, key);
    bool is_explained = !is_set;
    for (const Attempt& attempt : attempts)
      is_explained = attempt.is_set == is_set || (is_explained && !attempt.is_acknowledged);
    const bool is_cautious = is_set == (topic == Topic::drain);
    if (is_explained || (is_cautious && was_loss_reported(subject))) continue;
    return fmt::format("the last acknowledged change of {} {}, {}", kind_of(topic), Guid(key[0]),
                       key[1]);
  }
  return {};
}

std::string OrderBook::find_unenforced(const ManagerHost& master) const {
  if (!master.daemon->console().board().view()->subnet) return "the master shows no fabric";
  const orders::Decisions& decisions = master.daemon->mandate().orders()->decisions;
  for (const sim::DevicePort* port : running_hosts(world_, master)) {
    for (const PKey partition : kRunTimePartitions) {
      if (usable_keys(*port).contains(as_full_member(partition)) !=
          is_set_in(decisions, Topic::member, {port->guid.value, partition.value}))
        return fmt::format("{} is wrong about {}", world_.topology.name(port->ref()), partition);
    }
  }
  return {};
}

}  // namespace weft::test
