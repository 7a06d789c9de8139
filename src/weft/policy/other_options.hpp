#pragma once

#include <span>
#include <string_view>

#include "weft/policy/options.hpp"

namespace weft::policy {

/// An option of OpenSM, or of NVIDIA's version of it, that changes nothing in weft.
struct OtherOption {
  std::string_view name;
  /// The values, between '|', that ask for what weft does anyway. If empty, those that mean "off".
  std::string_view harmless;
  /// For any other value.
  Treatment treatment = Treatment::not_needed;
  std::string_view reason;
  Feature lost = Feature::none;

  bool is_harmless(std::string_view value) const;
};

std::span<const OtherOption> other_options();

}  // namespace weft::policy
