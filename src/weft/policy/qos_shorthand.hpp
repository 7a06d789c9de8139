#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/policy/number_set.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::policy {

/// One line of the qos-ulps section, such as "iser, port-num 900 : 3".
struct Shorthand {
  std::size_t line = 0;
  std::string protocol;
  std::uint8_t sl = 0;
  bool is_default = false;
  NumberSet partitions;
  NumberSet service_ids;
  NumberSet guids;
  bool of_source = false;  // which end the GUIDs name; with both, either
  bool of_destination = false;
};

Result<Shorthand> read_shorthand(std::string_view text, std::size_t line);

/// Adds those of "7-9, 11" to `ranges`.
Result<void> read_ranges(std::vector<NumberSet::Range>& ranges, std::string_view list,
                         std::string_view what, Bounds bounds);

/// The same for P_Keys, which lose their membership bits.
Result<void> read_partition_ranges(std::vector<NumberSet::Range>& ranges, std::string_view list);

}  // namespace weft::policy
