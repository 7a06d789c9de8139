#include "weft/verify/turns.hpp"

#include <algorithm>
#include <bit>

#include "weft/base/parallel.hpp"
#include "weft/verify/cycles.hpp"

namespace weft::verify {

/// Hands out, one by one, the channels that a channel waits on.
class Turns::Successors {
 public:
  Successors(const Turns& turns, Channel of) {
    const SwitchIndex far = turns.graph_->far_switch(of);
    if (far == fabric::kNone) return;
    word_ = &turns.words_[of * turns.words_each_];
    last_word_ = word_ + turns.words_each_ - 1;
    bits_ = *word_;
    base_ = turns.graph_->first_channel(far);
  }

  /// kNone after the last.
  Channel operator()() {
    for (; bits_ == 0; base_ += 64) {
      if (word_ == last_word_) return fabric::kNone;
      bits_ = *++word_;
    }
    const int port = std::countr_zero(bits_);
    bits_ &= bits_ - 1;
    return base_ + port;
  }

 private:
  const std::uint64_t* word_ = nullptr;
  const std::uint64_t* last_word_ = nullptr;
  std::uint64_t bits_ = 0;
  Channel base_ = 0;
};

void Turns::add_all(const Turns& other) {
  for (std::size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
}

void Turns::add_entries(const ForwardingTables& tables) {
  // Each switch adds to its own channels only.
  parallel_for(graph_->switch_count(), [&](std::size_t index, std::size_t /*worker*/) {
    const fabric::TableRow& row = tables.row(index);
    for (std::size_t lid = 1; lid <= tables.top_lid().value; ++lid) {
      const Channel channel = graph_->channel(index, row[lid]);
      const SwitchIndex far = graph_->far_switch(channel);
      if (far == fabric::kNone) continue;
      const PortNumber next = tables.row(far)[lid];
      if (next <= graph_->port_count(far)) add(channel, next);
    }
  });
}

bool Turns::has_any_after(Channel channel) const {
  const std::span words(&words_[channel * words_each_], words_each_);
  return std::ranges::any_of(words, [](std::uint64_t word) { return word != 0; });
}

std::vector<Channel> Turns::find_cycle() const {
  // The shortest of all would take a search from every channel; a few come close to it.
  constexpr std::size_t kSearches = 32;
  const auto successors = [&](Channel channel) { return Successors(*this, channel); };
  const std::vector<Channel> first = any_cycle(graph_->channel_count(), successors);
  std::vector<Channel> best = first;
  for (std::size_t i = 0; i < first.size(); i += first.size() / kSearches + 1) {
    std::vector<Channel> cycle =
        shortest_cycle_through(first[i], graph_->channel_count(), successors);
    if (cycle.size() < best.size()) best = std::move(cycle);
  }
  return best;
}

}  // namespace weft::verify
