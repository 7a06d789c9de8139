#include "weft/sim/hosts/flows.hpp"

#include <algorithm>

namespace weft::sim {
namespace {

/// Short beside any interval of polling, but not so short that many flows take all the time.
constexpr Duration kShortestStep = std::chrono::milliseconds(20);
constexpr Duration kStepPerFlow = std::chrono::microseconds(50);
constexpr double kBytesPerGigabit = 1e9 / 8;

}  // namespace

std::vector<Flows::Pair> Flows::pairs_of_all_hosts() const {
  const Topology& topology = network_.initial_topology();
  std::vector<PortRef> hosts;
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    if (!topology.node(node).is_host()) continue;
    for (const DevicePort& port : network_.device(node).endports()) {
      if (port.peer) hosts.push_back(port.ref());
    }
  }
  std::vector<Pair> pairs;
  for (std::size_t index = 0; hosts.size() > 1 && index < hosts.size(); ++index) {
    pairs.emplace_back(hosts[index], hosts[(index + hosts.size() / 2) % hosts.size()]);
  }
  return pairs;
}

Probe Flows::probe_for(const Pair& pair) const {
  const DevicePort& receiver = network_.port(pair.second);
  Probe probe{.from = pair.first, .to = receiver.info.lid()};
  for (const PKey key : network_.port(pair.first).p_keys()) {
    if (!partition_of(key) || !receiver.p_key_admitting(key)) continue;
    probe.partition = partition_of(key);
    break;
  }
  return probe;
}

std::vector<PortRef> Flows::trail_of(const Pair& pair) {
  const Probe probe = probe_for(pair);
  if (!probe.to) return {};
  ProbeResult result = network_.probe(probe);
  const ProbeResult::End& end = result.ends.front();
  if (end.fate != Fate::delivered || end.port.node != pair.second.node) return {};
  return std::move(result.trail);
}

bool Flows::send(const Pair& pair, std::uint64_t bytes) {
  const std::vector<PortRef> trail = trail_of(pair);
  network_.count_traffic(trail, bytes);
  return !trail.empty();
}

void Flows::set_rate(const Pair& pair, double bytes_per_second) {
  rates_.erase(pair);
  if (bytes_per_second > 0) rates_[pair] = bytes_per_second;
  if (!timer_.running()) await_step();
}

void Flows::stop() {
  rates_.clear();
  timer_.stop();
}

void Flows::await_step() {
  if (rates_.empty()) return;
  counted_until_ = scheduler_.now();
  timer_.start(std::max(kShortestStep, kStepPerFlow * std::ssize(rates_)), [this] { take_step(); });
}

void Flows::take_step() {
  const double elapsed = seconds(scheduler_.now() - counted_until_);
  await_step();
  std::vector<std::pair<std::vector<PortRef>, double>> routed;
  std::map<PortRef, double> demand;
  for (const auto& [pair, rate] : rates_) {
    for (const PortRef out : routed.emplace_back(trail_of(pair), rate).first) demand[out] += rate;
  }
  for (const auto& [trail, rate] : routed) {
    double share = 1;
    for (const PortRef out : trail) {
      share = std::min(share, network_.port(out).rate.data_gbps() * kBytesPerGigabit / demand[out]);
    }
    network_.count_traffic(trail, static_cast<std::uint64_t>(rate * share * elapsed));
  }
}

}  // namespace weft::sim
