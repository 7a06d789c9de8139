#pragma once

#include <tl/expected.hpp>

#include <cstdint>
#include <string>

#include "weft/wire/mad.hpp"
#include "weft/wire/rmpp.hpp"

namespace weft::mad {

/// Why a transaction did not succeed.
struct Failure {
  enum class Kind : std::uint8_t {
    timeout,
    bad_status,   // the peer refused; see `status`
    malformed,    // the reply does not fit the request
    send_failed,  // nothing was sent
    cancelled,
    aborted,    // either end broke an RMPP transfer off; see `rmpp_status`
    port_lost,  // the local device was removed; see Port::when_lost()
  };

  Kind kind = Kind::timeout;
  wire::Status status = wire::Status::ok;
  wire::RmppStatus rmpp_status = wire::RmppStatus::normal;
  std::string detail;
};

/// A phrase to follow a colon: "no answer", "refused with status 0x001c (invalid value)".
std::string to_string(const Failure& failure);

template <class T>
using Reply = tl::expected<T, Failure>;

inline tl::unexpected<Failure> failed(Failure::Kind kind, std::string detail = {}) {
  return tl::unexpected(Failure{.kind = kind, .detail = std::move(detail)});
}

/// The failure that a response with a nonzero status stands for.
tl::unexpected<Failure> refused(wire::Status status, wire::MgmtClass mgmt_class);

}  // namespace weft::mad
