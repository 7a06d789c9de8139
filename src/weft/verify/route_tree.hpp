#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/verify/switch_graph.hpp"

namespace weft::verify {

/// Follows the routes of all switches to one LID. It is fastest on LIDs in rising order.
class RouteTree {
 public:
  /// What becomes of a packet that starts at one switch.
  struct Step {
    SwitchIndex next = fabric::kNone;
    /// The last switch on its way; on a forwarding loop, one of the loop's switches.
    SwitchIndex end = fabric::kNone;
    Channel channel = 0;
    std::uint32_t hops = 0;
  };

  RouteTree(const SwitchGraph& graph, const ForwardingTables& tables);

  void follow(const Destination& destination, Lid lid);

  /// The switches that are cabled to the destination. Each comes after its `next`, unless it ends
  /// a forwarding loop.
  std::span<const SwitchIndex> order() const { return {order_.data(), ordered_}; }

  const Step& from(SwitchIndex index) const { return steps_[index]; }
  PortNumber port_of(SwitchIndex index) const { return column_[index]; }
  bool arrives_from(SwitchIndex index) const { return steps_[index].end == deliverer_; }

 private:
  void select_column(Lid lid);
  void resolve(SwitchIndex start);

  const SwitchGraph& graph_;
  const ForwardingTables& tables_;
  std::vector<PortNumber> columns_;  // one block of every table, by LID and then by switch
  std::size_t block_ = SIZE_MAX;
  const PortNumber* column_ = nullptr;
  std::vector<Step> steps_;
  std::vector<SwitchIndex> order_;
  std::vector<SwitchIndex> path_;
  std::size_t ordered_ = 0;
  SwitchIndex deliverer_ = fabric::kNone;  // none if the LID's own switch does not deliver
};

/// Shares the destinations among the workers, in runs of neighbouring LIDs.
void for_each_destination(const SwitchGraph& graph,
                          const std::function<void(const Destination&, std::size_t worker)>& work);

}  // namespace weft::verify
