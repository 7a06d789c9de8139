#pragma once

// Translates addresses for the kernel, which names P_Keys and local GIDs by their place in the
// port's tables.

#include <infiniband/umad.h>

#include "weft/host/port_tables.hpp"

namespace weft::host {

/// Fails only for what the tables lack. A response leaves by the very entry that its request came
/// in by, even if the copy is out of date.
Result<ib_mad_addr_t> to_kernel(const PortTables& tables, const mad::Address& address,
                                bool is_response);

/// Whether the address names an entry that is empty in the copy.
bool is_news_to(const PortTables& tables, const ib_mad_addr_t& address);

mad::Address from_kernel(const PortTables& tables, const ib_mad_addr_t& address);

}  // namespace weft::host
