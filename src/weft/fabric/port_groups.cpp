#include "weft/fabric/port_groups.hpp"

#include <algorithm>

namespace weft::fabric {

std::vector<PortNumber> PortMask::list() const {
  std::vector<PortNumber> ports;
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (std::uint64_t rest = words[i]; rest != 0; rest &= rest - 1)
      ports.push_back(static_cast<PortNumber>(64 * i + std::countr_zero(rest)));
  }
  return ports;
}

void SwitchGroups::append(const Run& run) {
  if (!runs.empty() && runs.back().group == run.group &&
      runs.back().last.value + 1 == run.first.value) {
    runs.back().last = run.last;
  } else {
    runs.push_back(run);
  }
}

const SwitchGroups::Run* SwitchGroups::find(Lid lid) const {
  const auto run = std::ranges::lower_bound(runs, lid, {}, &Run::last);
  return run != runs.end() && run->first <= lid ? &*run : nullptr;
}

}  // namespace weft::fabric
