#pragma once

#include <cstdint>
#include <vector>

namespace weft::routing {

/// One lane of one link.
using Buffer = std::uint32_t;

/// A packet in `first` needs room in `second`.
struct Wait {
  Buffer first;
  Buffer second;
};

/// The waits that some routes cause. It takes none that would close a cycle.
///
/// The buffers are kept in an order in which every wait leads forward. A new wait that leads back
/// needs a search, but only of the buffers that lie between its ends (Pearce and Kelly's method).
class WaitGraph {
 public:
  explicit WaitGraph(std::size_t buffers);

  bool has(Wait wait) const;

  /// Counts one more use of the wait, or returns false. One that is in use is never refused.
  bool hold(Wait wait);
  void release(Wait wait);

  /// A refusal is remembered until this is called, although a release may have lifted its cause.
  void forget_refusals();

  /// The steps that all searches have taken: a measure of time that is the same on every machine.
  std::uint64_t steps() const { return steps_; }

 private:
  struct Use {
    Buffer second;
    std::uint32_t count;
  };
  struct Place {
    std::uint32_t rank;
    std::uint32_t seen_in = 0;  // the last search that came here
  };

  bool put_in_order(Wait wait);
  bool gather(Wait wait);

  std::vector<Place> places_;
  std::vector<std::vector<Use>> waits_for_;
  std::vector<std::vector<Buffer>> awaited_by_;
  std::vector<std::vector<Buffer>> refused_;
  std::vector<Buffer> moved_;
  std::vector<Buffer> later_;
  std::vector<std::uint32_t> ranks_;
  std::uint32_t search_ = 0;
  std::uint64_t steps_ = 0;
};

}  // namespace weft::routing
