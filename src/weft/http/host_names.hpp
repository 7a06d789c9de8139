#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::http {

/// "HOST:PORT" or "[IPV6]:PORT" as its two parts. A missing part is empty.
std::pair<std::string, std::string> split_address(std::string_view address);

bool is_loopback_address(const std::string& numeric_host);

/// What a request's Host header may say. A page on another site can reach this server under a name
/// that the site controls, by DNS rebinding, but never under an address or a name of ours.
struct HostNames {
  bool is_loopback = true;  // then no other address is taken
  std::vector<std::string> names;

  bool accepts(std::string_view header) const;
};

}  // namespace weft::http
