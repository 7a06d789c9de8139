#include "weft/app/live/commands.hpp"
#include "weft/fabric/write.hpp"

namespace weft::app {

Outcome run_survey(const LiveOptions& options) {
  const Result<SurveyedFabric> live = SurveyedFabric::survey(options);
  if (!live) return fail(live);
  const std::vector<Fault>& faults = live->snapshot()->faults;
  for (const Fault& fault : faults) fmt::print(stderr, "{}\n", fault.line());
  std::string text;
  write_topology(live->topology(), [&](std::string_view piece) { text += piece; });
  return print_report_text(text, faults.empty());
}

}  // namespace weft::app
