#pragma once

#include <weft/weft.hpp>

#include <cstdlib>
#include <iostream>
#include <utility>

/// Setting up returns a Result, whose error is a line for the user.
template <class T>
T or_exit(weft::Result<T> result) {
  if (result) return std::move(*result);
  std::cerr << result.error().message << '\n';
  std::exit(2);
}

/// A transaction ends in a Reply, whose error is a Failure.
template <class T>
T or_exit(weft::mad::Reply<T> reply) {
  if (reply) return std::move(*reply);
  std::cerr << to_string(reply.error()) << '\n';
  std::exit(1);
}

/// What vendor_server and vendor_client agree on. The OUI is OpenFabrics': use your own.
inline const weft::mad::ClientOptions kVendorClass{.mgmt_class = weft::wire::MgmtClass{0x3A},
                                                   .oui = 0x00'1405};
inline constexpr weft::wire::AttributeId kReverseAttribute = 0x0010;
