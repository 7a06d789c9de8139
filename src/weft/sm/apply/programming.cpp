#include "weft/sm/apply/programming.hpp"

#include "weft/base/text.hpp"

namespace weft::sm {

PortFailure::PortFailure(std::string_view what, std::string_view why)
    : text(fmt::format("could not {}: {}", what, why)) {}

PortFailure::PortFailure(std::string_view what, const mad::Failure& failure)
    : PortFailure(what, to_string(failure)) {
  is_timeout = failure.kind == mad::Failure::Kind::timeout;
}

bool Programming::can_write(PortRef ref) const {
  return plan.managed[ref.node] && inventory.answers(ref) && !failures.contains(ref) &&
         !failures.contains(inventory.endport_of(ref));
}

void Programming::for_each_socket(const std::function<void(PortRef)>& job) {
  std::map<PortNumber, std::vector<NodeIndex>> by_size;
  for (const NodeIndex node : focus.nodes)
    by_size[topology().node(node).port_count].push_back(node);
  for (auto& [last, nodes] : by_size) {
    const std::size_t count = nodes.size();
    courier.for_each_step(count, last + 1U,
                          [nodes = std::move(nodes), job](std::size_t i, std::size_t number) {
                            job({nodes[i], static_cast<PortNumber>(number)});
                          });
  }
}

void Programming::for_each_port(std::function<void(PortRef)> job) {
  for_each_socket([this, job = std::move(job)](PortRef ref) {
    const bool in_use =
        ref.number == 0 ? topology().node(ref.node).is_switch() : !!topology().port(ref).peer;
    if (in_use && can_write(ref)) job(ref);
  });
}

void Programming::fail(PortRef ref, std::string_view what, std::string_view why) {
  fail(ref, {fmt::format("set {}", what), why});
}

void Programming::fail(PortRef ref, PortFailure failure) {
  // A switch port that is left out already is still sent its P_Keys, but must not halt every sweep.
  if (inventory.endport_of(ref) != ref && !topology().port(ref).peer &&
      plan.exclusions.barred.contains(fabric::place_of(topology(), ref)))
    return;
  failures.try_emplace(ref, std::move(failure));
  if (!topology().node(ref.node).is_switch())
    out_of_touch.insert(fabric::place_of(topology(), ref));
  const PortRef far = topology().port(ref).peer;
  if (topology().node(ref.node).is_switch() && (!far || topology().node(far.node).is_switch())) {
    halted = true;
  }
}

void Programming::fail(PortRef ref, std::string_view what, const mad::Failure& failure) {
  const PortFailure described(fmt::format("set {}", what), failure);
  fail(described.is_timeout ? inventory.endport_of(ref) : ref, described);
}

}  // namespace weft::sm
