#pragma once

#include <cstdint>
#include <functional>

#include "weft/fabric/topology.hpp"
#include "weft/mad/address.hpp"
#include "weft/wire/smp.hpp"

namespace weft::sim {

struct Statistics {
  std::uint64_t gets = 0;  // SMPs that devices answered
  std::uint64_t sets_applied = 0;
  std::uint64_t vport_sets = 0;  // among those
  std::uint64_t sets_refused = 0;
  std::uint64_t unsupported = 0;  // Gets and Sets of attributes that the device lacks
  std::uint64_t m_key_violations = 0;
  std::uint64_t busy_answers = 0;
  std::uint64_t queue_drops = 0;
  std::uint64_t mads_sent = 0;     // of all classes, by anyone
  std::uint64_t mads_lost = 0;     // by chance, as an Impairment asked
  std::uint64_t agents = 0;        // registered now
  std::uint64_t transactions = 0;  // requests and RMPP transfers that the MAD layers hold now
  Duration most_smp_work{};        // the time that the busiest device has spent on SMPs
};

/// Called after a device has applied a Set that came in by `entry`.
using SetObserver = std::function<void(PortRef entry, const wire::Smp& request)>;

/// Called as any node sends a MAD, whatever then becomes of it.
using MadObserver =
    std::function<void(const mad::Address& to, std::uint32_t source_qp, wire::ByteSpan mad)>;

/// May change a device's reply to an SMP, or lose it by returning false.
using Tamperer = std::function<bool(wire::Smp& reply)>;

}  // namespace weft::sim
