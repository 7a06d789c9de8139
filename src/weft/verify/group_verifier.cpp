#include "weft/verify/group_verifier.hpp"

#include <algorithm>

#include "weft/base/parallel.hpp"
#include "weft/base/text.hpp"
#include "weft/verify/turns.hpp"

namespace weft::verify {
namespace {

using fabric::kNone;
using fabric::PortMask;
using fabric::SwitchGroups;

class GroupJudge {
 public:
  GroupJudge(const Topology& topology, const ForwardingTables& tables,
             const fabric::PortGroups& groups)
      : topology_(topology),
        tables_(tables),
        groups_(groups),
        graph_(topology, {}),
        turns_(graph_),
        owners_(tables.block_count() * kBlock),
        by_block_(graph_.switch_count()) {
    for (const Destination& each : graph_.destinations()) {
      for (std::size_t lid = each.lid.value;
           lid < each.lid.value + each.lid_count && lid < owners_.size(); ++lid)
        owners_[lid] = &each;
    }
  }

  GroupVerdict judge() {
    std::vector<GroupVerdict> parts(graph_.switch_count());
    parallel_for(parts.size(),
                 [&](std::size_t index, std::size_t /*worker*/) { survey(index, parts[index]); });
    parallel_for(parts.size(),
                 [this](std::size_t index, std::size_t /*worker*/) { add_turns(index); });
    GroupVerdict verdict;
    for (SwitchIndex index = 0; index < parts.size(); ++index) {
      verdict.adaptive_switches += groups_[index].runs.empty() ? 0 : 1;
      verdict.most_groups = std::max(verdict.most_groups, groups_[index].groups.size());
      verdict.dead_ends += parts[index].dead_ends;
      if (parts[index].dead_ends != 0 && verdict.dead_end_examples.size() < kMaxExamples)
        verdict.dead_end_examples.push_back(parts[index].dead_end_examples.front());
    }
    const std::vector<Channel> cycle = turns_.find_cycle();
    for (std::size_t i = 0; i < cycle.size(); ++i)
      verdict.credit_loop.push_back(explain_turn(cycle[i], cycle[(i + 1) % cycle.size()]));
    return verdict;
  }

 private:
  static constexpr std::size_t kBlock = ForwardingTables::kBlockSize;

  SwitchIndex far_switch(SwitchIndex index, PortNumber port) const {
    return graph_.far_switch(graph_.channel(index, port));
  }
  std::size_t end_of(const SwitchGroups::Run& run) const {
    return std::min(run.last.value + std::size_t{1}, owners_.size());
  }

  /// For the LIDs in use from `first` up to `end`, entry by entry.
  PortMask gather_choices(SwitchIndex index, std::size_t first, std::size_t end) const {
    PortMask choices;
    const fabric::TableRow& row = tables_.row(index);
    for (std::size_t lid = first; lid < end; ++lid) {
      if (owners_[lid] != nullptr) choices.add(row[lid]);
    }
    const SwitchGroups& own = groups_[index];
    for (auto run = std::ranges::lower_bound(own.runs, Lid(first), {}, &SwitchGroups::Run::last);
         run != own.runs.end() && run->first.value < end; ++run) {
      if (is_in_use(std::max<std::size_t>(first, run->first.value), std::min(end, end_of(*run))))
        choices |= own.groups[run->group];
    }
    return choices;
  }

  bool is_in_use(std::size_t first, std::size_t end) const {
    while (first < end && owners_[first] == nullptr) ++first;
    return first < end;
  }

  /// The same, with whole blocks at one step.
  PortMask choices(SwitchIndex index, std::size_t first, std::size_t end) const {
    PortMask all;
    for (std::size_t next = 0; first < end; first = next) {
      next = std::min(end, (first / kBlock + 1) * kBlock);
      all |= next - first == kBlock ? by_block_[index][first / kBlock]
                                    : gather_choices(index, first, next);
    }
    return all;
  }

  void survey(SwitchIndex index, GroupVerdict& part) {
    by_block_[index].reserve(owners_.size() / kBlock);
    for (std::size_t first = 0; first < owners_.size(); first += kBlock)
      by_block_[index].push_back(gather_choices(index, first, first + kBlock));
    for (const SwitchGroups::Run& run : groups_[index].runs) {
      const std::vector<PortNumber> ports = groups_[index].groups[run.group].list();
      const auto stub = std::ranges::find_if(
          ports, [&](PortNumber port) { return far_switch(index, port) == kNone; });
      for (std::size_t lid = run.first.value; lid < end_of(run); ++lid) {
        const Destination* to = owners_[lid];
        if (to == nullptr ||
            (to->home != index &&
             (stub == ports.end() || graph_.island_of(to->home) != graph_.island_of(index))))
          continue;
        const auto lost =
            to->home != index
                ? stub
                : std::ranges::find_if(ports, [&](PortNumber port) { return port != to->port; });
        if (lost != ports.end() && part.dead_ends++ == 0)
          part.dead_end_examples.push_back({{topology_.switches()[index], *lost}, Lid(lid)});
      }
    }
  }

  /// A switch adds to its own channels only.
  void add_turns(SwitchIndex index) {
    std::vector<PortMask> after(graph_.port_count(index) + std::size_t{1});
    const SwitchGroups& own = groups_[index];
    for (const SwitchGroups::Run& run : own.runs) {
      for (const PortNumber port : own.groups[run.group].list()) {
        if (const SwitchIndex far = far_switch(index, port); far != kNone)
          after[port] |= choices(far, run.first.value, end_of(run));
      }
    }
    // What is left is the static ports that are not in their LID's group.
    const fabric::TableRow& row = tables_.row(index);
    auto run = own.runs.begin();
    for (std::size_t lid = 1, end = 0; lid < owners_.size(); lid = end) {
      while (run != own.runs.end() && run->last.value < lid) ++run;
      const PortNumber port = row[lid];
      const bool has_group = run != own.runs.end() && run->first.value <= lid;
      end = lid + 1;
      if (has_group && own.groups[run->group].has(port)) continue;
      while (end < owners_.size() && row[end] == port) ++end;
      if (const SwitchIndex far = far_switch(index, port); far != kNone)
        after[port] |= choices(far, lid, end);
    }
    for (std::size_t port = 1; port < after.size(); ++port) {
      for (const PortNumber next : after[port].list()) {
        if (far_switch(far_switch(index, port), next) != kNone)
          turns_.add(graph_.channel(index, port), next);
      }
    }
  }

  LoopHop explain_turn(Channel channel, Channel next) const {
    const auto may_take = [this](PortRef exit, std::size_t lid) {
      return gather_choices(topology_.node(exit.node).switch_index, lid, lid + 1).has(exit.number);
    };
    const PortRef exit = graph_.exit_of(channel, topology_);
    const PortRef next_exit = graph_.exit_of(next, topology_);
    std::size_t lid = 1;
    while (lid < owners_.size() && !(may_take(exit, lid) && may_take(next_exit, lid))) ++lid;
    return {exit, Lid(lid)};
  }

  const Topology& topology_;
  const ForwardingTables& tables_;
  const fabric::PortGroups& groups_;
  const SwitchGraph graph_;
  Turns turns_;
  std::vector<const Destination*> owners_;  // by LID
  std::vector<std::vector<PortMask>>
      by_block_;  // of each switch, the choices for any LID of a block
};

}  // namespace

GroupVerdict verify_groups(const Topology& topology, const ForwardingTables& tables,
                           const fabric::PortGroups& groups) {
  return GroupJudge(topology, tables, groups).judge();
}

std::string summary(const GroupVerdict& verdict) {
  return fmt::format(
      "{}, {} credit loop",
      verdict.dead_ends == 0 ? "every choice arrives" : count_of(verdict.dead_ends, "dead end"),
      verdict.credit_loop.empty() ? "no" : "a");
}

}  // namespace weft::verify
