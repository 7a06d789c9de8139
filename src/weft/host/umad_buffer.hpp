#pragma once

#include <infiniband/umad.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "weft/wire/mad.hpp"

namespace weft::host {

inline constexpr std::size_t kUmadHeaderSize = sizeof(ib_user_mad_t);

/// One umad header and the packet behind it.
class UmadBuffer {
 public:
  ib_user_mad_t& header() { return *reinterpret_cast<ib_user_mad_t*>(bytes_.data()); }
  std::uint8_t* packet() { return bytes_.data() + kUmadHeaderSize; }
  std::size_t capacity() const { return bytes_.size() - kUmadHeaderSize; }

  void reserve(std::size_t size) { bytes_.resize(std::max(bytes_.size(), kUmadHeaderSize + size)); }
  void release_if_large() {
    if (bytes_.size() > kKeptBufferSize) *this = {};
  }

 private:
  static constexpr std::size_t kKeptBufferSize = 1U << 20U;

  std::vector<std::uint8_t> bytes_ = std::vector<std::uint8_t>(kUmadHeaderSize + wire::kMadSize);
};

}  // namespace weft::host
