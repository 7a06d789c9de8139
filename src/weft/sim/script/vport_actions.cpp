#include "weft/sim/script/vport_actions.hpp"

#include "weft/base/text.hpp"

namespace weft::sim {
namespace {

/// A host that behaves like Linux has guests that do.
void bring_up_function(Stage& stage, PortRef host, wire::VPortIndex index,
                       const FunctionSetup& setup) {
  stage.network.bring_up_vport(host, index, setup);
  if (stage.hosts.running().contains(host)) stage.hosts.start_guest({host, index});
}

/// Locally administered, and told apart by the place of the port in the fabric's file.
Guid made_up_guid(PortRef host, wire::VPortIndex index) {
  return Guid(0x02F0ULL << 48U | std::uint64_t{host.node} << 24U |
              std::uint64_t{host.number} << 16U | index);
}

template <class Change>
Action change_function(Stage& stage, PortChoice choice, wire::VPortIndex index, Change change) {
  return [&network = stage.network, choice, index, change]() -> Result<Report> {
    const PortRef host = choice.endport(network);
    if (network.function(host, index) == nullptr)
      return fail("{} has no virtual port {}", network.initial_topology().name(host), index);
    change(host);
    return Report{};
  };
}

}  // namespace

Action vport_action(Stage& stage, Arguments& words) {
  Network& network = stage.network;
  const PortChoice choice = words.host();
  const auto index =
      static_cast<wire::VPortIndex>(words.number("the index", Hypervisors::kLastIndex));
  if (index == 0) words.reject({"virtual port 0 is the physical port; the functions start at 1"});
  if (words.take("down"))
    return change_function(stage, choice, index, [&network, index](PortRef host) {
      network.take_down_vport(host, index);
    });
  if (words.take("rename")) {
    return change_function(stage, choice, index,
                           [&network, index, text = words.word("the description")](PortRef host) {
                             network.rename_vport(host, index, text);
                           });
  }
  FunctionSetup setup{Guid(words.number("the GUID", UINT64_MAX))};
  if (words.take("shared")) setup.shares_lid_of = 0;
  if (const auto lender = words.setting("shared", Hypervisors::kLastIndex))
    setup.shares_lid_of = *lender;
  return [&stage, choice, index, setup]() -> Result<Report> {
    bring_up_function(stage, choice.endport(stage.network), index, setup);
    return Report{};
  };
}

Action vports_action(Stage& stage, Arguments& words) {
  const std::optional<PortChoice> only =
      words.take("all") ? std::nullopt : std::optional(words.host());
  const bool is_socket_direct = words.take("socket-direct");
  const std::uint64_t count =
      is_socket_direct ? 1 : words.number("the count", Hypervisors::kLastIndex);
  const bool shares_lid = !is_socket_direct && words.take("shared");
  return [=, &stage]() -> Result<Report> {
    const Topology& topology = stage.network.initial_topology();
    for (const PortRef host : topology.endports()) {
      if (only ? host != only->endport(stage.network) : !topology.node(host.node).is_host())
        continue;
      stage.network.equip_for_vports(host);
      for (std::uint64_t index = 1; index <= count; ++index) {
        // The second half of a Socket Direct adapter has the port's GUID plus 2.
        FunctionSetup setup{is_socket_direct ? Guid(stage.network.port(host).guid.value + 2)
                                             : made_up_guid(host, index)};
        if (shares_lid) setup.shares_lid_of = 0;
        bring_up_function(stage, host, index, setup);
      }
    }
    return Report{};
  };
}

}  // namespace weft::sim
