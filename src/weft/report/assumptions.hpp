#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/report/evidence.hpp"
#include "weft/report/refusals.hpp"

namespace weft::report {

/// How one assumption fared in the whole fabric.
struct Outcome {
  std::string_view name;
  std::string_view text;
  std::size_t tested = 0;
  std::vector<NodeIndex> broken_by;

  std::string_view verdict() const {
    if (tested == 0) return "untested";
    return broken_by.empty() ? "held" : "broken";
  }
};

std::vector<Outcome> judge_assumptions(const Evidence& evidence);

/// By node: the words of sim::read_habit() that make a simulated device behave as this one did.
std::vector<std::vector<std::string>> describe_habits(const Evidence& evidence,
                                                      std::span<const Refusal> refusals);

}  // namespace weft::report
