#include "weft/host/umad_addresses.hpp"

#include <endian.h>

#include <algorithm>
#include <fstream>

#include "weft/base/text.hpp"

namespace weft::host {
namespace {

constexpr Duration kTableLifetime = std::chrono::seconds(1);
/// After a look-up that failed, which any peer can cause.
constexpr Duration kLeastRereadInterval = std::chrono::milliseconds(10);

}  // namespace

UmadAddresses::UmadAddresses(const mad::Scheduler& clock, LocalPort port)
    : clock_(clock), port_(std::move(port)), read_at_(clock.now()) {}

bool UmadAddresses::refresh() {
  auto port = read_local_port(port_.device, port_.status.number);
  if (port) port_ = std::move(*port);
  gids_.clear();
  read_at_ = clock_.now();
  return port.has_value();
}

void UmadAddresses::refresh_if_older(Duration age) {
  if (clock_.now() - read_at_ > age) refresh();
}

/// libibumad tells only the first.
const std::vector<Gid>& UmadAddresses::gids() {
  if (!gids_.empty()) return gids_;
  gids_.push_back(port_.status.gid);
  for (unsigned index = 1; index <= UINT8_MAX; ++index) {
    std::ifstream file(fmt::format(SYS_INFINIBAND "/{}/ports/{}/gids/{}", port_.device,
                                   port_.status.number, index));
    std::string text;
    if (!(file >> text)) break;
    gids_.push_back(parse_gid(text).value_or(Gid{}));
  }
  return gids_;
}

Result<ib_mad_addr_t> UmadAddresses::to_kernel(const mad::Address& address) {
  ib_mad_addr_t out{};
  out.qpn = htobe32(address.remote_qp);
  out.qkey = htobe32(address.q_key);
  out.lid = htobe16(address.remote_lid.value);
  out.sl = address.sl;
  out.path_bits = address.local_lid.value & ((1U << port_.lmc) - 1);
  if (address.remote_qp == mad::kSmpQp) return out;  // SMPs belong to no partition

  refresh_if_older(kTableLifetime);
  auto index = p_key_index(port_.p_keys, address.p_key);
  if (!index) {
    refresh_if_older(kLeastRereadInterval);
    index = p_key_index(port_.p_keys, address.p_key);
  }
  if (!index) {
    return fail("{} is not in partition {}", to_string(port_), partition_of(address.p_key));
  }
  out.pkey_index = *index;
  if (!address.global) return out;

  const mad::GlobalRoute& route = *address.global;
  if (route.local_gid) {
    const auto found = std::ranges::find(gids(), route.local_gid);
    if (found == gids_.end()) return fail("{} has no GID {}", to_string(port_), route.local_gid);
    out.gid_index = static_cast<std::uint8_t>(found - gids_.begin());
  }
  out.grh_present = 1;
  out.hop_limit = route.hop_limit;
  out.traffic_class = route.traffic_class;
  out.flow_label = htobe32(route.flow_label);
  out.ib_gid.global.subnet_prefix = htobe64(route.remote_gid.prefix);
  out.ib_gid.global.interface_id = htobe64(route.remote_gid.guid.value);
  return out;
}

mad::Address UmadAddresses::from_kernel(const ib_mad_addr_t& address) {
  mad::Address from{
      .remote_lid = Lid(be16toh(address.lid)), .remote_qp = be32toh(address.qpn), .sl = address.sl};
  if (from.remote_qp != mad::kSmpQp) {
    const auto known = [&] {
      return address.pkey_index < port_.p_keys.size() &&
             partition_of(port_.p_keys[address.pkey_index]);
    };
    // ibsim gives every packet an index that is in no table, and rereading does not help.
    const bool is_news = !known() && address.pkey_index < port_.p_keys.size();
    refresh_if_older(is_news ? kLeastRereadInterval : kTableLifetime);
    from.p_key = known() ? port_.p_keys[address.pkey_index] : PKey();
  }
  if (address.path_bits != 0) from.local_lid = Lid(port_.status.lid.value | address.path_bits);
  if (address.grh_present != 0) {
    from.global = mad::GlobalRoute{
        .remote_gid = {be64toh(address.ib_gid.global.subnet_prefix),
                       Guid(be64toh(address.ib_gid.global.interface_id))},
        .local_gid = address.gid_index < gids().size() ? gids_[address.gid_index] : Gid{},
        .flow_label = be32toh(address.flow_label),
        .traffic_class = address.traffic_class};
  }
  return from;
}

}  // namespace weft::host
