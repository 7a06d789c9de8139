#pragma once

// An MTU or a rate in a policy file: OpenSM's code, or the quantity as people write it.

#include <cstdint>
#include <string_view>

#include "weft/base/result.hpp"
#include "weft/wire/port_info.hpp"

namespace weft::policy {

/// "5", "4096", "4096 bytes" or "4K". `what` is the subject of the error.
Result<wire::Mtu> read_mtu(std::string_view text, std::string_view what);

/// The code of "16", "100G", "100 Gb/s" or "4xEDR". Without a unit a number is always a code, since
/// 10, 14 and 20 could be either.
Result<std::uint8_t> read_rate(std::string_view text, std::string_view what);

}  // namespace weft::policy
