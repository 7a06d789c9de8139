#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/apply/port_settings.hpp"
#include "weft/sm/apply/stages.hpp"

namespace weft::sm {
namespace {

using wire::PortInfo;

void write_m_key(Programming& job, PortRef ref, Secret former) {
  PortInfo wanted = neutral(job.inventory.port(ref).info);
  wanted.set_m_key(job.ring.present());
  wanted.set_m_key_protect_bits(job.settings.m_key_protect_bits);
  job.courier.set(mad::SmpTarget(job.path_to(ref), former), set_modifier(job.inventory, ref),
                  wanted, [&job, ref](const auto& reply) {
                    // The port ignores the repeat of a Set that took effect, so a failure is left
                    // to the next survey.
                    if (!reply) return job.fail(ref, "its M_Key", reply.error());
                    fabric::PortRecord& port = job.inventory.edit(ref);
                    port.m_key = job.ring.present();
                    port.info.set_m_key(job.ring.present());
                    port.info.set_m_key_protect_bits(reply->m_key_protect_bits());
                  });
}

/// At protection level 1 a port answers anyone, but shows its key only to those who have it.
void find_hidden_key(Programming& job, PortRef ref) {
  for (const Secret former : job.ring.former()) {
    job.courier.get<PortInfo>(mad::SmpTarget(job.path_to(ref), former), ref.number,
                              [&job, ref, former](const auto& reply) {
                                if (reply && reply->m_key() == former)
                                  write_m_key(job, ref, former);
                              });
  }
}

}  // namespace

void replace_former_m_keys(Programming& job) {
  if (job.ring.former().empty()) return;
  job.courier.for_each_of(job.plan.changed.endports, [&job](PortRef ref) {
    if (!job.can_write(ref)) return;
    const fabric::PortRecord& port = job.inventory.port(ref);
    if (job.ring.is_former(port.info.m_key())) return write_m_key(job, ref, port.info.m_key());
    if (!port.info.m_key() && port.info.m_key_protect_bits() == 1) find_hidden_key(job, ref);
    if (port.m_key != job.ring.present()) job.inventory.edit(ref).m_key = job.ring.present();
  });
}

std::vector<Fault> foreign_m_key_faults(const discover::Snapshot& snapshot, const KeyRing& ring) {
  std::vector<PortRef> locked;
  for (const PortRef ref : snapshot.topology.endports()) {
    const PortInfo& info = snapshot.inventory.port(ref).info;
    const bool hidden = !info.m_key() && info.m_key_protect_bits() != 0 && ring.former().empty();
    if (hidden || (info.m_key() && std::ranges::count(ring.keys, info.m_key()) == 0)) {
      locked.push_back(ref);
    }
  }
  if (locked.empty()) return {};
  return {{fmt::format("An M_Key that this manager does not have protects {}, among them {}.",
                       count_of(locked.size(), "port"), snapshot.topology.name(locked.front())),
           "Give it that m_key.", fabric::place_of(snapshot.topology, locked.front())}};
}

}  // namespace weft::sm
