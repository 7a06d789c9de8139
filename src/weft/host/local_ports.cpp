#include "weft/host/local_ports.hpp"

#include <endian.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <string_view>

#include "weft/base/text.hpp"

namespace weft::host {
namespace {

LocalPort describe_port(const umad_port_t& port) {
  const std::string_view layer = port.link_layer;
  const auto state = static_cast<wire::PortState>(port.state);
  return {.device = port.ca_name,
          .status = {.gid = {be64toh(port.gid_prefix), Guid(be64toh(port.port_guid))},
                     .number = static_cast<PortNumber>(port.portnum),
                     .state = state,
                     .lid = Lid(port.base_lid),
                     .sm_lid = Lid(port.sm_lid),
                     .sm_sl = static_cast<std::uint8_t>(port.sm_sl)},
          .lmc = static_cast<std::uint8_t>(port.lmc & 7U),
          .is_infiniband = layer == "InfiniBand" || layer == "IB",
          // A switch's own port has no cable to lack.
          .has_link = port.portnum == 0 || state > wire::PortState::down,
          .is_sm_disabled = (be32toh(port.capmask) & wire::capability::kSmDisabled) != 0,
          .p_keys = std::vector<PKey>(port.pkeys, port.pkeys + port.pkeys_size)};
}

std::string list_of(std::span<const LocalPort> ports) {
  std::string text;
  for (const LocalPort& port : ports) {
    text +=
        fmt::format("{}{} ({})", text.empty() ? "" : ", ", to_string(port), port.status.gid.guid);
  }
  return text;
}

std::string describe_choice(const PortChoice& choice) {
  std::string text;
  if (choice.guid) text += fmt::format(" with GUID {}", choice.guid);
  if (choice.number) text += fmt::format(" numbered {}", *choice.number);
  if (!choice.device.empty()) text += fmt::format(" on device \"{}\"", printable(choice.device));
  return text;
}

}  // namespace

std::string to_string(const LocalPort& port) {
  return fmt::format("{} port {}", printable(port.device), port.status.number);
}

std::vector<LocalPort> list_local_ports() {
  umad_init();
  char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN] = {};
  const int count = umad_get_cas_names(names, UMAD_MAX_DEVICES);
  std::vector<LocalPort> ports;
  for (int i = 0; i < count; ++i) {
    umad_ca_t device{};
    if (umad_get_ca(names[i], &device) < 0) continue;
    for (const umad_port_t* port : device.ports) {
      if (port != nullptr) ports.push_back(describe_port(*port));
    }
    umad_release_ca(&device);
  }
  return ports;
}

std::optional<LocalPort> read_local_port(const std::string& device, PortNumber number) {
  umad_port_t port{};
  if (umad_get_port(device.c_str(), number, &port) < 0) return std::nullopt;
  LocalPort described = describe_port(port);
  umad_release_port(&port);
  return described;
}

Result<LocalPort> choose_port(std::span<const LocalPort> ports, const PortChoice& choice) {
  if (ports.empty()) {
    return fail(
        "this machine has no InfiniBand port; if it has an adapter, load its driver and run "
        "'modprobe ib_umad'");
  }
  std::vector<LocalPort> fitting(ports.begin(), ports.end());
  std::erase_if(fitting, [&](const LocalPort& port) {
    return (choice.guid && port.status.gid.guid != choice.guid) ||
           (!choice.device.empty() && port.device != choice.device) ||
           (choice.number && port.status.number != *choice.number);
  });
  if (fitting.empty()) {
    return fail("there is no port{}; choose one of {}", describe_choice(choice), list_of(ports));
  }
  const std::string all_fitting = list_of(fitting);
  std::erase_if(fitting, [&](const LocalPort& port) {
    return !port.is_infiniband && !choice.allow_ethernet;
  });
  if (fitting.empty()) {
    return fail("only Ethernet runs on {}; choose an InfiniBand port, or change the link type",
                all_fitting);
  }
  const auto linked = std::ranges::min_element(fitting, {}, [](const LocalPort& port) {
    return std::pair(!port.has_link, port.is_sm_disabled);
  });
  if (!linked->has_link) {
    return fail("there is no link on {}; check the cable and the port at its other end",
                list_of(fitting));
  }
  return *linked;
}

std::optional<std::uint16_t> p_key_index(std::span<const PKey> table, PKey wanted) {
  for (const PKey key : {as_full_member(wanted), partition_of(wanted)}) {
    const auto found = std::ranges::find(table, key);
    if (found != table.end()) return static_cast<std::uint16_t>(found - table.begin());
  }
  return std::nullopt;
}

}  // namespace weft::host
