#include "weft/console/load_history.hpp"

#include <algorithm>
#include <cmath>

#include "weft/console/view.hpp"

namespace weft::console {
namespace {

constexpr float kStepsOfShare = 200;

std::uint8_t pack_share(float share) {
  return static_cast<std::uint8_t>(std::lround(share * kStepsOfShare));
}

/// What a port held when it was first read is no news.
std::uint64_t count_new_errors(const View& view, const View& earlier, PortRef port) {
  const diag::PortCounters* now = view.counters_of(port);
  if (now == nullptr || !now->has_history()) return 0;
  const diag::PortCounters* before =
      earlier.counters->find(view.chart->topology.node(port.node).guid, port.number);
  std::uint64_t errors = 0;
  for (const diag::Counter counter : diag::kCableCounters) {
    if (before != nullptr && now->total(counter) > before->total(counter))
      errors += std::min<std::uint64_t>(now->total(counter) - before->total(counter), UINT16_MAX);
  }
  return errors;
}

}  // namespace

LoadHistory LoadHistory::with_poll(const View& view, const View& earlier, double time) const {
  LoadHistory next = *this;
  std::shared_ptr<Slots> more_slots;
  Poll poll{time};
  for (const PortRef end : view.chart->links) {
    const auto rates = view.rates_of_cable(end);
    const std::uint64_t errors =
        count_new_errors(view, earlier, end) +
        count_new_errors(view, earlier, view.chart->topology.port(end).peer);
    const Packed packed{static_cast<std::uint16_t>(std::min<std::uint64_t>(errors, UINT16_MAX)),
                        pack_share(rates.sent), pack_share(rates.received),
                        pack_share(rates.waiting)};
    if (packed == Packed()) continue;
    const Place place = view.chart->place_of(end);
    auto slot = next.slots_->find(place);
    if (slot == next.slots_->end()) {
      if (!more_slots) next.slots_ = more_slots = std::make_shared<Slots>(*slots_);
      slot = more_slots->emplace(place, more_slots->size()).first;
    }
    poll.cables.resize(std::max<std::size_t>(poll.cables.size(), slot->second + 1));
    poll.cables[slot->second] = packed;
  }
  poll.cables.shrink_to_fit();
  if (next.polls_.size() == kMostPolls) next.polls_.erase(next.polls_.begin());
  next.polls_.push_back(std::make_shared<const Poll>(std::move(poll)));
  return next;
}

std::vector<LoadHistory::Sample> LoadHistory::of_cable(const Place& first_end) const {
  const auto slot = slots_->find(first_end);
  const auto share = [](std::uint8_t steps) { return static_cast<float>(steps) / kStepsOfShare; };
  std::vector<Sample> samples;
  for (const auto& poll : polls_) {
    const bool has_it = slot != slots_->end() && slot->second < poll->cables.size();
    const Packed packed = has_it ? poll->cables[slot->second] : Packed();
    samples.push_back({poll->time, share(packed.sent), share(packed.received),
                       share(packed.waiting), packed.errors});
  }
  return samples;
}

}  // namespace weft::console
