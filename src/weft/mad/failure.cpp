#include "weft/mad/failure.hpp"

#include <fmt/core.h>

#include "weft/wire/mad_class.hpp"

namespace weft::mad {

std::string to_string(const Failure& failure) {
  const std::string detail = failure.detail.empty() ? "" : fmt::format(" ({})", failure.detail);
  switch (failure.kind) {
    case Failure::Kind::timeout: return "no answer" + detail;
    case Failure::Kind::bad_status: return "refused with " + failure.detail;
    case Failure::Kind::malformed: return "malformed reply" + detail;
    case Failure::Kind::send_failed: return "could not send" + detail;
    case Failure::Kind::cancelled: return "cancelled";
    case Failure::Kind::port_lost: return failure.detail;
    case Failure::Kind::aborted: break;
  }
  const std::string_view reason = name_of(failure.rmpp_status);
  return fmt::format("transfer broken off{} with RMPP status {}: {}", detail,
                     static_cast<unsigned>(failure.rmpp_status),
                     reason.empty() ? "unknown reason" : reason);
}

tl::unexpected<Failure> refused(wire::Status status, wire::MgmtClass mgmt_class) {
  return tl::unexpected(Failure{.kind = Failure::Kind::bad_status,
                                .status = status,
                                .detail = wire::describe(status, mgmt_class)});
}

}  // namespace weft::mad
