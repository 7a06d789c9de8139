#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace weft::routing {

/// One lane of one link.
using Buffer = std::uint32_t;

/// A packet in `first` needs room in `second`.
struct Wait {
  Buffer first;
  Buffer second;
};

/// Waits among buffers. It takes none that would close a cycle.
///
/// Each buffer has a rank, and every wait leads to a higher one. A new wait that leads back needs a
/// search from both its ends, in order of rank, until the two have passed each other (the two-way
/// search of Haeupler, Kavitha, Mathew, Sen and Tarjan).
class WaitGraph {
 public:
  explicit WaitGraph(std::size_t buffers);

  /// For a wait that it does not have. False if that would close a cycle.
  bool add(Wait wait);
  void remove(Wait wait);

  /// From now on, a wait is also refused if a half of its search passes more buffers than this.
  void limit_search(std::size_t buffers) { search_limit_ = buffers; }

  /// The steps that all searches have taken: a measure of time that is the same on every machine.
  std::uint64_t steps() const { return steps_; }

 private:
  using Rank = std::int64_t;
  using Ranked = std::pair<Rank, Buffer>;

  struct Place {
    Rank rank = 0;
    std::uint32_t seen_in = 0;  // the last search that came here
  };

  /// One half of a search. Backwards, all ranks are negated, so that both halves are alike.
  struct Search {
    int sign;
    std::vector<std::vector<Buffer>> next;  // by Buffer
    std::uint32_t mark = 0;
    std::vector<Ranked> front;  // a heap, with the lowest on top
    std::vector<Ranked> passed;
  };

  bool put_in_order(Wait wait);
  bool reach(Search& search, Buffer buffer);
  bool advance(Search& search);
  void spread_ranks();

  std::vector<Place> places_;
  Search forwards_;
  Search backwards_;
  std::size_t search_limit_ = SIZE_MAX;
  std::uint64_t steps_ = 0;
};

}  // namespace weft::routing
