#include "weft/http/host_names.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"

namespace weft::http {
namespace {

bool is_address(int family, const std::string& text) {
  in6_addr ignored{};
  return inet_pton(family, text.c_str(), &ignored) == 1;
}

}  // namespace

std::pair<std::string, std::string> split_address(std::string_view address) {
  const std::size_t colon = address.ends_with(']') ? std::string_view::npos : address.rfind(':');
  std::string_view host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {std::string(host),
          std::string(colon == std::string_view::npos ? "" : address.substr(colon + 1))};
}

bool is_loopback_address(const std::string& numeric_host) {
  return numeric_host == "::1" ||
         (numeric_host.starts_with("127.") && is_address(AF_INET, numeric_host));
}

bool HostNames::accepts(std::string_view header) const {
  const auto [host, port] = split_address(header);
  if (host.empty() || (!port.empty() && !parse_number(port))) return false;
  const auto is_host = [&given = host](std::string_view name) {
    return equal_ignoring_case(name, given);
  };
  return is_host("localhost") || is_loopback_address(host) || std::ranges::any_of(names, is_host) ||
         (!is_loopback && (is_address(AF_INET, host) || is_address(AF_INET6, host)));
}

}  // namespace weft::http
