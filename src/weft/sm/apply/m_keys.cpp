#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/apply/port_settings.hpp"
#include "weft/sm/apply/stages.hpp"

namespace weft::sm {
namespace {

using wire::PortInfo;

void write_m_key(Programming& job, PortRef ref, const PortInfo& wanted) {
  job.courier.set(job.agent_of(ref), job.inventory.modifier_to_get(ref), wanted,
                  [&job, ref, key = wanted.m_key()](const auto& reply) {
                    const auto accept = [&job, ref, key](const PortInfo& now) {
                      fabric::PortRecord& port = job.inventory.edit(ref);
                      port.m_key = key;
                      port.info.set_m_key(key);
                      port.info.set_m_key_protect_bits(now.m_key_protect_bits());
                    };
                    if (reply) return accept(*reply);
                    // If only the reply was lost, the port has ignored the repeats for their key.
                    mad::SmpTarget agent = job.agent_of(ref);
                    agent.m_key = key;
                    job.courier.get<PortInfo>(
                        agent, ref.number,
                        [&job, ref, key, accept, failure = reply.error()](const auto& now) {
                          if (now && now->m_key() == key) return accept(*now);
                          job.fail(ref, "its M_Key", failure);
                        });
                  });
}

}  // namespace

void replace_former_m_keys(Programming& job) {
  const PortKeys& keys = job.plan.m_keys;
  if (!job.ring.has_former_keys() && !keys.scheme.is_per_port) return;
  job.courier.for_each_of(job.plan.changed.endports, [&job, &keys](PortRef ref) {
    if (!job.can_write(ref)) return;
    const fabric::PortRecord& port = job.inventory.port(ref);
    PortInfo wanted = neutral(port.info);
    keys.protect(wanted, port.guid);
    if (port.info.m_key() && wanted != neutral(port.info) && !job.ring.is_foreign(port))
      return write_m_key(job, ref, wanted);
    // A port without a key takes any, and gets this one with its LID.
    if (port.m_key != wanted.m_key()) job.inventory.edit(ref).m_key = wanted.m_key();
  });
}

std::vector<Fault> foreign_m_key_faults(const discover::Snapshot& snapshot, const KeyRing& ring) {
  std::vector<PortRef> locked;
  for (const PortRef ref : snapshot.topology.endports()) {
    if (ring.is_foreign(snapshot.inventory.port(ref))) locked.push_back(ref);
  }
  if (locked.empty()) return {};
  return {{fmt::format("An M_Key that this manager does not have protects {}, among them {}.",
                       count_of(locked.size(), "port"), snapshot.topology.name(locked.front())),
           "Give it that m_key.", fabric::place_of(snapshot.topology, locked.front())}};
}

}  // namespace weft::sm
