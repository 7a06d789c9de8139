#pragma once

#include <array>
#include <span>

#include "weft/diag/cabling_plan.hpp"
#include "weft/diag/degraded_links.hpp"

namespace weft::diag {

/// One cable that is not as planned.
struct Departure {
  enum class Kind : std::uint8_t {
    missing,    // neither of its ports has a cable
    extra,      // the plan has neither of its ports
    miscabled,  // one of its ports is cabled to something else
    slow,
  };

  Kind kind{};
  const CablingPlan::Cable* planned = nullptr;  // null if it is extra
  /// Its two ports. One is false if the fabric does not have it.
  PortRef from;
  PortRef to;
  double expected_gbps = 0;  // if it is slow
};

inline constexpr std::array kDepartureKinds{Departure::Kind::missing, Departure::Kind::extra,
                                            Departure::Kind::miscabled, Departure::Kind::slow};

/// A name in the plan that fits no port, or several.
struct Doubt {
  const CablingPlan::Cable* cable = nullptr;
  const CablingPlan::End* end = nullptr;
  std::size_t namesakes = 0;  // if it is 1, that node lacks the port

  bool is_ambiguous() const { return namesakes > 1; }
};

/// It points into the plan.
struct PlanComparison {
  std::vector<Departure> departures;  // by kind
  std::vector<Doubt> doubts;
};

/// A link is slow below the rate that is planned for it, or else if it is among `degraded`. The
/// links inside switches need no planning.
PlanComparison compare_with_plan(const Topology& topology, const CablingPlan& plan,
                                 std::span<const DegradedLink> degraded);

std::string_view name_of(Departure::Kind kind);

/// Sentences, with the plan's file and line.
std::string describe(const Departure& departure, const Topology& topology, const CablingPlan& plan);
std::string describe(const Doubt& doubt, const CablingPlan& plan);

}  // namespace weft::diag
