#include "weft/host/umad_addresses.hpp"

#include <endian.h>

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::host {

Result<ib_mad_addr_t> to_kernel(const PortTables& tables, const mad::Address& address,
                                bool is_response) {
  const LocalPort& port = tables.port();
  ib_mad_addr_t out{};
  out.qpn = htobe32(address.remote_qp);
  out.qkey = htobe32(address.q_key);
  out.lid = htobe16(address.remote_lid.value);
  out.sl = address.sl;
  out.path_bits = address.local_lid.value & ((1U << port.lmc) - 1);
  if (address.remote_qp == mad::kSmpQp) return out;  // SMPs belong to no partition

  const auto exact =
      is_response ? std::ranges::find(port.p_keys, address.p_key) : port.p_keys.end();
  const std::optional<std::uint16_t> index =
      exact != port.p_keys.end() ? static_cast<std::uint16_t>(exact - port.p_keys.begin())
                                 : p_key_index(port.p_keys, address.p_key);
  if (!index) {
    return fail("{} is not in partition {}", to_string(port), partition_of(address.p_key));
  }
  out.pkey_index = *index;
  if (!address.global) return out;

  const mad::GlobalRoute& route = *address.global;
  if (route.local_gid) {
    const std::vector<Gid>& gids = tables.gids();
    const auto found = std::ranges::find(gids, route.local_gid);
    if (found == gids.end()) return fail("{} has no GID {}", to_string(port), route.local_gid);
    out.gid_index = static_cast<std::uint8_t>(found - gids.begin());
  }
  out.grh_present = 1;
  out.hop_limit = route.hop_limit;
  out.traffic_class = route.traffic_class;
  out.flow_label = htobe32(route.flow_label);
  out.ib_gid.global.subnet_prefix = htobe64(route.remote_gid.prefix);
  out.ib_gid.global.interface_id = htobe64(route.remote_gid.guid.value);
  return out;
}

// ibsim gives every packet an index that is in no table, and rereading does not help.
bool is_news_to(const PortTables& tables, const ib_mad_addr_t& address) {
  const std::vector<PKey>& p_keys = tables.port().p_keys;
  const std::vector<Gid>& gids = tables.gids();
  return (address.pkey_index < p_keys.size() && !partition_of(p_keys[address.pkey_index])) ||
         (address.grh_present != 0 && address.gid_index < gids.size() &&
          !gids[address.gid_index].guid);
}

mad::Address from_kernel(const PortTables& tables, const ib_mad_addr_t& address) {
  const LocalPort& port = tables.port();
  mad::Address from{
      .remote_lid = Lid(be16toh(address.lid)), .remote_qp = be32toh(address.qpn), .sl = address.sl};
  if (from.remote_qp != mad::kSmpQp) {
    const bool is_known =
        address.pkey_index < port.p_keys.size() && partition_of(port.p_keys[address.pkey_index]);
    from.p_key = is_known ? port.p_keys[address.pkey_index] : PKey();
  }
  if (address.path_bits != 0) from.local_lid = Lid(port.status.lid.value | address.path_bits);
  if (address.grh_present != 0) {
    const std::vector<Gid>& gids = tables.gids();
    from.global = mad::GlobalRoute{
        .remote_gid = {be64toh(address.ib_gid.global.subnet_prefix),
                       Guid(be64toh(address.ib_gid.global.interface_id))},
        .local_gid = address.gid_index < gids.size() ? gids[address.gid_index] : Gid{},
        .flow_label = be32toh(address.flow_label),
        .traffic_class = address.traffic_class};
  }
  return from;
}

}  // namespace weft::host
