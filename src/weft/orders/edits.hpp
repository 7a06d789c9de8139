#pragma once

// What the operator's commands decide. One that fails leaves the draft as it was.

#include "weft/orders/orders.hpp"
#include "weft/policy/grant_index.hpp"

namespace weft::orders {

inline constexpr std::size_t kMostMemberships = 1'000'000;
inline constexpr std::size_t kMostAcknowledgements = 10'000;

struct PartitionChange {
  enum class Verb : std::uint8_t {
    create,   // unless it exists
    set_qos,  // of one that exists
    erase,
    add,      // which creates it if need be
    replace,  // all members that are named, in the file too
    remove,
  };

  Verb verb{};
  PKey key;
  Partition settings;  // for a partition that is new
  std::vector<std::pair<Guid, Membership>> ports;
  bool sets_ipoib = false;     // also of one that is not new
  std::vector<Guid> managers;  // the ports that SELF may stand for
};

Result<void> change_partition(Draft& draft, const PartitionChange& change,
                              const policy::Partitions& file);

/// Turns those removals of a port from a partition that `file` would undo into ones that overrule
/// it.
void uphold_removals(Draft& draft, std::span<const state::Key> subjects,
                     const policy::Partitions& file);

/// A removal that overruled the file ends once the file agrees, so that it can add that port again.
void drop_needless_removals(Draft& draft, const policy::Partitions& file);

void set_drained(Draft& draft, const Place& part, bool is_drained);

/// Without `given` it withdraws. Those that have run out by `now`, in seconds, go too.
Result<void> acknowledge(Draft& draft, std::span<const Acknowledgement::Subject> subjects,
                         const std::optional<Acknowledgement>& given, std::uint64_t now);

/// Returns whether that is a new generation.
bool put_in_force(Draft& draft, const PolicyInForce* before, const Edition& files);

}  // namespace weft::orders
