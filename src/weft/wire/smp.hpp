#pragma once

#include <cstdint>
#include <string>

#include "weft/wire/mad.hpp"

namespace weft::wire {

inline constexpr std::uint8_t kSmpClassVersion = 1;
inline constexpr std::size_t kSmpDataSize = 64;

/// The output ports that lead from the sender to a node. No hops means the sender itself.
class DirectedPath {
 public:
  static constexpr std::size_t kMaxHops = 63;

  constexpr std::size_t hops() const { return bytes_[0]; }
  constexpr ByteSpan ports() const { return {bytes_.data() + 1, hops()}; }

  /// This path, one hop further. It must have fewer than kMaxHops.
  constexpr DirectedPath then(PortNumber port) const {
    assert(hops() < kMaxHops);
    DirectedPath longer = *this;
    longer.bytes_[++longer.bytes_[0]] = port;
    return longer;
  }

  friend bool operator==(const DirectedPath&, const DirectedPath&) = default;

 private:
  std::array<std::uint8_t, kMaxHops + 1> bytes_{};  // the number of hops, then the ports
};

/// As the stock tools take it: "0,1,19".
std::string to_string(const DirectedPath& path);

// The fields from `returning` to `hop_count`, the DR LIDs and the paths are for directed routes.
// `smp_status` is the status without the direction bit.
#define WEFT_SMP(F)                          \
  WEFT_MAD_HEADER(F)                         \
  F(returning, bool, 32, 1)                  \
  F(smp_status, Status, 33, 15, .hex = true) \
  F(hop_pointer, std::uint8_t, 48, 8)        \
  F(hop_count, std::uint8_t, 56, 8)          \
  F(m_key, Secret, 192, 64)                  \
  F(dr_slid, Lid, 256, 16)                   \
  F(dr_dlid, Lid, 272, 16)                   \
  F(data, ByteSpan, 512, 512)                \
  F(initial_path, ByteSpan, 1024, 512)       \
  F(return_path, ByteSpan, 1536, 512)

/// A subnet management packet, routed by LID or by a directed path.
struct Smp : Layout<kMadSize> {
  WEFT_FIELDS(Smp, WEFT_SMP)

  bool is_directed() const { return mgmt_class() == MgmtClass::directed_smp; }

  /// Makes this a purely directed request along `path`.
  void direct_along(const DirectedPath& path);
};

}  // namespace weft::wire
