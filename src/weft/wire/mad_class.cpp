#include "weft/wire/mad_class.hpp"

#include <fmt/core.h>

#include <array>
#include <string_view>

namespace weft::wire {
namespace {

std::string_view meaning_of(Status status, MgmtClass mgmt_class) {
  switch (status) {
    case Status::ok: return "success";
    case Status::busy: return "busy";
    case Status::redirect: return "redirected";
    case Status::bad_version: return "unsupported version";
    case Status::unsupported_method: return "unsupported method";
    case Status::unsupported_attribute: return "unsupported attribute";
    case Status::invalid_value: return "invalid value";
  }
  static constexpr std::array<std::string_view, 8> kSaMeanings{"",
                                                               "no resources",
                                                               "invalid request",
                                                               "no records",
                                                               "too many records",
                                                               "invalid GID",
                                                               "insufficient components",
                                                               "request denied"};
  const unsigned code = static_cast<unsigned>(status) >> 8U;
  return mgmt_class == MgmtClass::sa && code < kSaMeanings.size() ? kSaMeanings[code] : "";
}

}  // namespace

std::string describe(Status status, MgmtClass mgmt_class) {
  const std::string_view meaning = meaning_of(status, mgmt_class);
  const std::string number = fmt::format("status {:#06x}", static_cast<unsigned>(status));
  return meaning.empty() ? number : fmt::format("{} ({})", number, meaning);
}

}  // namespace weft::wire
