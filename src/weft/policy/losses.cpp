#include "weft/policy/losses.hpp"

#include <fmt/format.h>

#include <string_view>

namespace weft::policy {
namespace {

struct FeatureText {
  std::string_view name;
  std::string_view consequence;
};

FeatureText text_of(Feature feature) {
  switch (feature) {
    case Feature::adaptive_routing:
      return {"Adaptive routing", "packets would keep to one route, even a congested one"};
    case Feature::fast_recovery:
      return {"Fast recovery (SHIELD)", "switches would wait for weft to avoid a failed link"};
    case Feature::sharp: return {"SHARP", "collectives would run on the hosts, not in switches"};
    case Feature::congestion_control:
      return {"Congestion control", "devices would get no settings for it"};
    case Feature::virtual_port_rates:
      return {"Rate limits of virtual ports", "any function could fill its adapter's link"};
    case Feature::routers: return {"Routers", "hosts would get no paths to other subnets"};
    case Feature::none: break;
  }
  return {};
}

}  // namespace

std::vector<std::string> describe(const Losses& losses) {
  std::vector<std::string> lines;
  for (const auto& [feature, signs] : losses) {
    const auto [name, consequence] = text_of(feature);
    lines.push_back(fmt::format("{}: {}. Seen in: {}.", name, consequence, fmt::join(signs, ", ")));
  }
  return lines;
}

}  // namespace weft::policy
