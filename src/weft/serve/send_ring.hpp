#pragma once

#include <rdma/ib_user_mad.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "weft/wire/mad.hpp"

namespace weft::serve {

/// The single MADs that a program has written, in memory that it shares with the server. A burst
/// of them costs one system call: the `bell` frame. All zeros is an empty ring.
///
/// Any thread of the program may push. The server trusts nothing here.
class SendRing {
 public:
  static constexpr std::uint32_t kSlots = 256;

  struct Item {
    ib_user_mad_hdr header;
    std::uint32_t size;
    std::array<char, wire::kMadSize> mad;

    std::string_view message() const {
      return {mad.data(), std::min<std::size_t>(size, mad.size())};
    }
  };

  /// Returns false if the ring is full.
  bool push(const ib_user_mad_hdr& header, std::string_view message) {
    std::uint32_t position = 0;
    do {
      const std::uint32_t oldest = popped_;
      position = reserved_;
      if (position - oldest >= kSlots) return false;
    } while (!reserved_.compare_exchange_weak(position, position + 1));
    Slot& slot = slots_[position % kSlots];
    slot.item.header = header;
    slot.item.size = static_cast<std::uint32_t>(message.copy(slot.item.mad.data(), wire::kMadSize));
    slot.is_full = 1;
    return true;
  }

  /// After a push: whether it falls to this caller to ring the bell.
  bool claim_bell() { return bell_has_rung_.exchange(1) == 0; }

  /// Hands over copies. Whatever is pushed too late for this call rings the bell again.
  template <class Take>
  void drain(Take take) {
    bell_has_rung_ = 0;
    for (std::uint32_t count = 0; count < kSlots; ++count) {
      Slot& slot = slots_[popped_ % kSlots];
      if (slot.is_full == 0) return;
      const Item item = slot.item;
      slot.is_full.store(0, std::memory_order_relaxed);
      ++popped_;
      take(item);
    }
  }

  /// The server's word that the device is gone for good, which needs no system call to see.
  void mark_removed() { is_removed_ = 1; }
  bool is_removed() const { return is_removed_ != 0; }

 private:
  struct Slot {
    std::atomic<std::uint32_t> is_full;
    Item item;
  };

  alignas(64) std::atomic<std::uint32_t> reserved_;
  std::atomic<std::uint32_t> bell_has_rung_;
  std::atomic<std::uint32_t> is_removed_;
  alignas(64) std::atomic<std::uint32_t> popped_;
  alignas(64) std::array<Slot, kSlots> slots_;
};

}  // namespace weft::serve
