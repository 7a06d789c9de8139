#include "weft/wire/smp.hpp"

namespace weft::wire {

std::string to_string(const DirectedPath& path) {
  std::string text = "0";
  for (const PortNumber port : path.ports()) text.append(",").append(std::to_string(port));
  return text;
}

void Smp::direct_along(const DirectedPath& path) {
  set_mgmt_class(MgmtClass::directed_smp);
  set_hop_pointer(0);
  set_hop_count(static_cast<std::uint8_t>(path.hops()));
  set_dr_slid(kPermissiveLid);
  set_dr_dlid(kPermissiveLid);
  std::ranges::copy(path.ports(), &bytes[Fields::initial_path.offset / 8 + 1]);
}

}  // namespace weft::wire
