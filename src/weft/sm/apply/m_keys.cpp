#include "weft/sm/apply/m_keys.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/apply/port_settings.hpp"
#include "weft/sm/state/stored_numbers.hpp"

namespace weft::sm {
namespace {

using fabric::PortRef;
using wire::PortInfo;

constexpr std::string_view kMKeysItem = "m_keys";

// A node that does not answer costs a timeout for each.
constexpr std::size_t kMostFormerKeys = 8;

bool is_former(const Settings& settings, Secret key) {
  return std::ranges::find(settings.former_m_keys, key) != settings.former_m_keys.end();
}

void write_m_key(Programming& job, PortRef ref, Secret former) {
  PortInfo wanted = neutral(job.inventory.port(ref).info);
  wanted.set_m_key(job.settings.m_key);
  wanted.set_m_key_protect_bits(job.settings.m_key_protect_bits);
  job.courier.set(mad::SmpTarget(job.path_to(ref), former), set_modifier(job.inventory, ref),
                  wanted, [&job, ref](const auto& reply) {
                    // The port ignores the repeat of a Set that took effect, so a failure is left
                    // to the next survey.
                    if (!reply) return job.fail(ref, "its M_Key", reply.error());
                    fabric::PortRecord& port = job.inventory.edit(ref);
                    port.m_key = job.settings.m_key;
                    port.info.set_m_key(job.settings.m_key);
                    port.info.set_m_key_protect_bits(reply->m_key_protect_bits());
                  });
}

/// At protection level 1 a port answers anyone, but shows its key only to those who have it.
void find_hidden_key(Programming& job, PortRef ref) {
  for (const Secret former : job.settings.former_m_keys) {
    job.courier.get<PortInfo>(mad::SmpTarget(job.path_to(ref), former), ref.number,
                              [&job, ref, former](const auto& reply) {
                                if (reply && reply->m_key() == former)
                                  write_m_key(job, ref, former);
                              });
  }
}

}  // namespace

Result<std::vector<Secret>> remember_m_keys(Store& store, const Settings& settings) {
  const auto stored = load_numbers(store, kMKeysItem);
  if (!stored) return fail(stored);
  std::vector<std::uint64_t> keys;
  const auto add = [&](std::uint64_t key) {
    if (key != 0 && keys.size() <= kMostFormerKeys && std::ranges::find(keys, key) == keys.end())
      keys.push_back(key);
  };
  add(settings.m_key.value);
  std::ranges::for_each(*stored, add);
  for (const Secret key : settings.former_m_keys) add(key.value);
  if (keys != *stored) {
    if (const auto saved = save_numbers(store, kMKeysItem, keys); !saved) return fail(saved);
  }
  std::erase(keys, settings.m_key.value);
  return std::vector<Secret>(keys.begin(), keys.end());
}

void replace_former_m_keys(Programming& job) {
  if (job.settings.former_m_keys.empty()) return;
  const std::span endports(job.plan.changed.endports);
  job.courier.for_each(endports.size(), [&job, endports](std::size_t i) {
    const PortRef ref = endports[i];
    if (!job.can_write(ref)) return;
    const fabric::PortRecord& port = job.inventory.port(ref);
    if (is_former(job.settings, port.info.m_key())) return write_m_key(job, ref, port.info.m_key());
    if (!port.info.m_key() && port.info.m_key_protect_bits() == 1) find_hidden_key(job, ref);
    if (port.m_key != job.settings.m_key) job.inventory.edit(ref).m_key = job.settings.m_key;
  });
}

std::vector<fabric::Fault> foreign_m_key_faults(const discover::Snapshot& snapshot,
                                                const Settings& settings) {
  std::vector<PortRef> locked;
  for (const PortRef ref : snapshot.topology.endports()) {
    const PortInfo& info = snapshot.inventory.port(ref).info;
    const bool hidden =
        !info.m_key() && info.m_key_protect_bits() != 0 && settings.former_m_keys.empty();
    if (hidden ||
        (info.m_key() && info.m_key() != settings.m_key && !is_former(settings, info.m_key()))) {
      locked.push_back(ref);
    }
  }
  if (locked.empty()) return {};
  return {{fmt::format("An M_Key that this manager does not have protects {}, among them {}. Give "
                       "it that m_key.",
                       count_of(locked.size(), "port"), snapshot.topology.name(locked.front())),
           fabric::place_of(snapshot.topology, locked.front())}};
}

}  // namespace weft::sm
