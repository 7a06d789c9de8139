#include "weft/host/local_ports.hpp"

#include <endian.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>
#include <tuple>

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
          .p_keys = std::vector<PKey>(port.pkeys, port.pkeys + port.pkeys_size),
          .has_manager = (be32toh(port.capmask) & wire::capability::kIsSm) != 0};
}

/// umad_get_cas_names() would stop at 32, which virtual functions soon reach.
std::vector<std::string> list_devices() {
  umad_init();
  std::vector<std::string> names;
  umad_device_node* first = umad_get_ca_device_list();
  for (const umad_device_node* node = first; node != nullptr; node = node->next) {
    names.emplace_back(node->ca_name);
  }
  umad_free_ca_device_list(first);
  std::ranges::sort(names);
  return names;
}

/// Its first line. By open(), which unlike a stream ibsim's library also intercepts.
std::optional<std::string> read_port_file(const PortName& port, std::string_view name) {
  const std::string path =
      fmt::format(SYS_INFINIBAND "/{}/ports/{}/{}", port.device, port.number, name);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 64> text{};
  const ssize_t size = read(file, text.data(), text.size());
  close(file);
  if (size <= 0) return std::nullopt;
  const std::string_view all(text.data(), size);
  return std::string(all.substr(0, all.find('\n')));
}

/// From "0x1f", or from "4: ACTIVE".
std::optional<std::uint64_t> read_port_number(const PortName& port, std::string_view name) {
  const std::optional<std::string> text = read_port_file(port, name);
  return text ? parse_number(text->substr(0, text->find(':'))) : std::nullopt;
}

/// Two devices are the halves of one port if they share its GUID and only one has IsSMDisabled.
/// A port with several planes has an SMP side for each.
std::vector<LocalPort> join_split_ports(std::span<const LocalPort> ports) {
  const auto are_halves = [](const LocalPort& general, const LocalPort& smps) {
    return general.is_sm_disabled && !smps.is_sm_disabled && general.is_infiniband &&
           smps.is_infiniband && general.device != smps.device && general.status.gid.guid &&
           general.status.gid.guid == smps.status.gid.guid;
  };
  std::vector<LocalPort> joined;
  for (const LocalPort& port : ports) {
    bool is_half = false;
    for (const LocalPort& other : ports) {
      is_half = is_half || are_halves(port, other) || are_halves(other, port);
      if (!are_halves(port, other)) continue;
      LocalPort& whole = joined.emplace_back(port);
      whole.is_sm_disabled = false;
      whole.has_link = port.has_link && other.has_link;
      whole.has_manager = other.has_manager;
      whole.smp_side = other.name();
    }
    if (!is_half) joined.push_back(port);
  }
  return joined;
}

bool fits(const LocalPort& port, const PortChoice& choice) {
  const auto has_name = [&](const PortName& name) {
    return (choice.device.empty() || name.device == choice.device) &&
           (!choice.number || name.number == *choice.number);
  };
  return (!choice.guid || port.status.gid.guid == choice.guid) &&
         (has_name(port.name()) || (port.smp_side && has_name(*port.smp_side)));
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
  std::vector<LocalPort> ports;
  for (const std::string& name : list_devices()) {
    umad_ca_t device{};
    if (umad_get_ca(name.c_str(), &device) < 0) continue;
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

std::optional<mad::PortStatus> read_port_status(const PortName& port) {
  const auto state = read_port_number(port, "state");
  const auto lid = read_port_number(port, "lid");
  const auto sm_lid = read_port_number(port, "sm_lid");
  const auto sm_sl = read_port_number(port, "sm_sl");
  const auto gid = parse_gid(read_port_file(port, "gids/0").value_or(""));
  if (!state || !lid || !sm_lid || !sm_sl || !gid) return std::nullopt;
  return mad::PortStatus{.gid = *gid,
                         .number = port.number,
                         .state = static_cast<wire::PortState>(*state),
                         .lid = Lid(*lid),
                         .sm_lid = Lid(*sm_lid),
                         .sm_sl = static_cast<std::uint8_t>(*sm_sl)};
}

std::vector<Gid> read_gids(const PortName& port) {
  std::vector<Gid> gids;
  while (gids.size() <= UINT8_MAX) {
    const auto text = read_port_file(port, fmt::format("gids/{}", gids.size()));
    if (!text) break;
    gids.push_back(parse_gid(*text).value_or(Gid{}));
  }
  return gids;
}

namespace {

/// A port stays Active when its manager stops, and goes on naming itself as the master.
bool may_lack_manager(const PortName& port, wire::PortState state) {
  if (state != wire::PortState::active) return state == wire::PortState::init;
  const auto lid = read_port_number(port, "lid");
  return lid.value_or(0) != 0 && lid == read_port_number(port, "sm_lid");
}

}  // namespace

std::vector<LocalPort> list_unmanaged_ports() {
  std::vector<LocalPort> ports;
  for (const std::string& device : list_devices()) {
    for (PortNumber number = 1; number < UMAD_CA_MAX_PORTS; ++number) {
      const auto state = read_port_number({device, number}, "state");
      if (!state) break;
      if (!may_lack_manager({device, number}, static_cast<wire::PortState>(*state))) continue;
      if (auto port = read_local_port(device, number)) ports.push_back(std::move(*port));
    }
  }
  ports = join_split_ports(ports);
  std::erase_if(ports, [](const LocalPort& port) {
    return !port.is_infiniband || port.is_sm_disabled || port.has_manager;
  });
  const auto repeats =
      std::ranges::unique(ports, {}, [](const LocalPort& port) { return port.status.gid.guid; });
  ports.erase(repeats.begin(), repeats.end());
  return ports;
}

Result<LocalPort> choose_port(std::span<const LocalPort> ports, const PortChoice& choice) {
  if (ports.empty()) {
    return fail(
        "this machine has no InfiniBand port; if it has an adapter, load its driver and run "
        "'modprobe ib_umad'");
  }
  std::vector<LocalPort> fitting = join_split_ports(ports);
  std::erase_if(fitting, [&](const LocalPort& port) { return !fits(port, choice); });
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
  if (choice.for_manager) std::erase_if(fitting, std::mem_fn(&LocalPort::is_sm_disabled));
  if (fitting.empty()) {
    return fail(
        "{} cannot host a subnet manager; choose a physical function, or on a multi-plane adapter "
        "add its SMI device with 'rdma dev add'",
        all_fitting);
  }
  const auto linked = std::ranges::min_element(fitting, {}, [&](const LocalPort& port) {
    const bool lacks_sa = !choice.for_manager && port.status.state != wire::PortState::active;
    return std::tuple(!port.has_link, lacks_sa, port.is_sm_disabled);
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
