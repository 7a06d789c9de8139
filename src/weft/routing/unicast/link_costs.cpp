#include "weft/routing/unicast/link_costs.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <tuple>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace weft::routing {
namespace {

std::atomic<bool> wide_vectors_allowed = true;

constexpr Choice kNoChoice = std::bit_cast<Choice>(std::numeric_limits<float>::infinity());
constexpr Choice kCostBits = ~0xFF;

struct CostArrays {
  const float* links;
  const std::uint8_t* places;
  const float* onward;
};

Choice cheapest_portably(CostArrays costs, const Window* first, const Window* last) {
  Choice best = kNoChoice;
  for (const Window* window = first; window != last; ++window) {
    const float* links = costs.links + window->first_slot;
    const float* onward = costs.onward + window->first_onward;
    const std::uint8_t* places = costs.places + window->first_slot;
    for (std::size_t nth = 0; nth < kWindowSize; ++nth) {
      const auto sum = std::bit_cast<Choice>(links[nth] + onward[nth]);
      best = std::min(best, (sum & kCostBits) | places[nth]);
    }
  }
  return best;
}

template <auto cheapest>
[[gnu::always_inline]] inline void find_each(CostArrays costs, std::span<const Options> switches,
                                             const Window* windows, Cheapest* results) {
  for (const Options& options : switches) {
    const Window* down = windows + options.first_window;
    const Window* up = down + options.down_windows;
    const Window* end = up + options.up_windows;
    const Choice best_down = down == up ? kNoChoice : cheapest(costs, down, up);
    const Choice best_up = up == end ? kNoChoice : cheapest(costs, up, end);
    *results++ = {best_down, std::min(best_down, best_up)};
  }
}

#if defined(__x86_64__)
[[gnu::target("avx2")]] inline Choice cheapest_with_avx2(CostArrays costs, const Window* first,
                                                         const Window* last) {
  __m256i best = _mm256_set1_epi32(kNoChoice);
  for (const Window* window = first; window != last; ++window) {
    const __m256 sums = _mm256_loadu_ps(costs.links + window->first_slot) +
                        _mm256_loadu_ps(costs.onward + window->first_onward);
    const __m256i places = _mm256_cvtepu8_epi32(_mm_loadu_si64(costs.places + window->first_slot));
    best =
        _mm256_min_epi32(best, (_mm256_castps_si256(sums) & _mm256_set1_epi32(kCostBits)) | places);
  }
  __m128i half = _mm_min_epi32(_mm256_castsi256_si128(best), _mm256_extracti128_si256(best, 1));
  half = _mm_min_epi32(half, _mm_shuffle_epi32(half, _MM_SHUFFLE(1, 0, 3, 2)));
  half = _mm_min_epi32(half, _mm_shuffle_epi32(half, _MM_SHUFFLE(2, 3, 0, 1)));
  return _mm_cvtsi128_si32(half);
}

[[gnu::target("avx2"), gnu::flatten]] void find_each_with_avx2(CostArrays costs,
                                                               std::span<const Options> switches,
                                                               const Window* windows,
                                                               Cheapest* results) {
  find_each<cheapest_with_avx2>(costs, switches, windows, results);
}
#endif

}  // namespace

void allow_wide_vectors(bool allowed) { wide_vectors_allowed = allowed; }

LinkCosts::LinkCosts(const SwitchGraph& graph, const SwitchOrder& order,
                     std::span<const std::uint32_t> by_port)
    : host_count_(graph.host_count()), slot_(graph.link_count()), links_(graph.link_count()) {
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) add_windows(graph, order, vertex);
  costs_.assign(windows_.size() * kWindowSize, std::numeric_limits<float>::infinity());
  places_.resize(costs_.size());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    for (const LinkIndex link : graph.link_indices(vertex)) {
      places_[slot_[link]] = link - graph.first_link(vertex);
      links_[link] = {graph.link(link).far, slot_[link], 0, graph.link(link).slowness};
      add_load(link, by_port[graph.link(link).port_index]);
    }
  }
}

void LinkCosts::add_windows(const SwitchGraph& graph, const SwitchOrder& order, Vertex vertex) {
  // The second of parallel cables needs another window than the first.
  std::vector<std::tuple<bool, std::uint32_t, Vertex, LinkIndex>> sorted;
  LinkIndex next = graph.first_link(vertex);
  for (const Neighbour& neighbour : graph.neighbours(vertex)) {
    for (std::uint32_t cable = 0; cable < neighbour.cables; ++cable) {
      sorted.emplace_back(order.goes_down(vertex, neighbour.vertex), cable, neighbour.vertex,
                          next++);
    }
  }
  std::ranges::sort(sorted);
  std::pair<bool, std::uint32_t> open_for{false, kNone};
  for (const auto& [down, cable, far, link] : sorted) {
    const std::uint32_t onward = onward_index(graph, far, down);
    if (open_for != std::pair(down, cable) ||
        onward >= windows_.back().first_onward + kWindowSize) {
      windows_.push_back({static_cast<std::uint32_t>(windows_.size() * kWindowSize), onward});
      open_for = {down, cable};
    }
    slot_[link] = windows_.back().first_slot + onward - windows_.back().first_onward;
  }
}

void LinkCosts::write_loads(const SwitchGraph& graph, std::span<std::uint32_t> by_port) const {
  for (LinkIndex link = 0; link < graph.link_count(); ++link) {
    by_port[graph.link(link).port_index] = links_[link].load;
  }
}

void LinkCosts::find_cheapest(std::span<const Options> switches, const Window* windows,
                              const float* onward, Cheapest* results) const {
  const CostArrays costs{costs_.data(), places_.data(), onward};
#if defined(__x86_64__)
  if (wide_vectors_allowed && __builtin_cpu_supports("avx2")) {
    find_each_with_avx2(costs, switches, windows, results);
    return;
  }
#endif
  find_each<cheapest_portably>(costs, switches, windows, results);
}

}  // namespace weft::routing
