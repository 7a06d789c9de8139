#pragma once

#include <string>
#include <vector>

#include "weft/base/line_reader.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::diag {

/// How a fabric should be cabled.
struct CablingPlan {
  static constexpr std::size_t kMostCables = 1'000'000;

  struct End {
    std::string name;  // already printable()
    PortNumber port = 0;
    Guid guid;  // of its node, if the plan is a fabric file
  };
  struct Cable {
    End from;
    End to;
    double gbps = 0;       // nominal; 0 if the plan does not say
    std::size_t line = 0;  // 0 if the plan is a fabric file
  };

  std::string file;
  std::vector<Cable> cables;
};

/// Reads a table with the columns from, from_port, to, to_port and perhaps rate; or else anything
/// that load_fabric() takes.
Result<CablingPlan> load_cabling_plan(const std::string& file_or_shape);
Result<CablingPlan> read_cabling_plan(LineReader file);

/// A name in lower case, with single blanks: how a plan's names are compared.
std::string plain_name(std::string_view name);

}  // namespace weft::diag
