#include "weft/sm/programming.hpp"

#include "weft/base/text.hpp"

namespace weft::sm {

using fabric::PortRef;

bool Programming::can_write(PortRef ref) const {
  return plan.managed[ref.node] && inventory.answers(ref) && !failures.contains(ref) &&
         !failures.contains(inventory.endport_of(ref));
}

void Programming::for_each_port(std::function<void(PortRef)> job) {
  std::vector<PortRef> ports;
  std::vector<fabric::NodeIndex> nodes = focus;
  for (PortNumber number = 0; !nodes.empty(); ++number) {
    for (const fabric::NodeIndex node : nodes) {
      const bool in_use =
          number == 0 ? topology().node(node).is_switch() : !!topology().port({node, number}).peer;
      if (in_use) ports.push_back({node, number});
    }
    std::erase_if(nodes, [&](auto node) { return topology().node(node).port_count == number; });
  }
  const std::size_t count = ports.size();
  courier.for_each(count, [this, ports = std::move(ports), job = std::move(job)](std::size_t i) {
    if (can_write(ports[i])) job(ports[i]);
  });
}

void Programming::fail(PortRef ref, std::string_view what, std::string_view why) {
  failures.try_emplace(ref, fmt::format("could not set {}: {}", what, why));
  if (!topology().node(ref.node).is_switch())
    out_of_touch.insert(discover::place_of(topology(), ref));
  const PortRef far = topology().port(ref).peer;
  if (topology().node(ref.node).is_switch() && (!far || topology().node(far.node).is_switch())) {
    halted = true;
  }
}

void Programming::fail(PortRef ref, std::string_view what, const mad::Failure& failure) {
  const bool silent = failure.kind == mad::Failure::Kind::timeout;
  fail(silent ? inventory.endport_of(ref) : ref, what, to_string(failure));
}

}  // namespace weft::sm
