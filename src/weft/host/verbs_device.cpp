#include "weft/host/verbs_device.hpp"

#include <cerrno>
#include <cstring>

#include "weft/base/text.hpp"

namespace weft::host {
namespace {

constexpr std::size_t kMostCachedHandles = 4096;

}  // namespace

Result<VerbsDevice> VerbsDevice::open(const PortChoice& choice) {
  auto port = choose_port(list_local_ports(), choice);
  if (!port) return fail(port);
  VerbsDevice device;
  device.port_ = std::move(*port);

  int count = 0;
  const VerbsObject<ibv_device*, ibv_free_device_list> all(ibv_get_device_list(&count));
  for (int i = 0; all && i < count; ++i) {
    if (device.port_.device == ibv_get_device_name(all.get()[i])) {
      device.context_.reset(ibv_open_device(all.get()[i]));
    }
  }
  if (!device.context_) {
    return fail("libibverbs cannot open {}; install its provider and run 'modprobe ib_uverbs'",
                to_string(device.port_));
  }
  device.domain_.reset(ibv_alloc_pd(device.context()));
  if (!device.domain_) return device.failure("make a protection domain", errno);

  ibv_port_attr attributes{};
  if (const int error = ibv_query_port(device.context(), device.port_.status.number, &attributes)) {
    return device.failure("read the port", error);
  }
  device.mtu_ = wire::bytes_in(static_cast<wire::Mtu>(attributes.active_mtu));
  device.gid_count_ = std::min(attributes.gid_tbl_len, UINT8_MAX + 1);
  return device;
}

tl::unexpected<Error> VerbsDevice::failure(std::string_view action, int error) const {
  return fail("{}: cannot {}: {}", to_string(port_), action, std::strerror(error));
}

Result<std::uint8_t> VerbsDevice::gid_index(const Gid& gid) const {
  if (!gid) return 0;
  for (int index = 0; index < gid_count_; ++index) {
    ibv_gid entry{};
    if (ibv_query_gid(context(), port_.status.number, index, &entry) == 0 &&
        wire::read_field<Gid>(entry.raw, 0, 128) == gid) {
      return index;
    }
  }
  return fail("{} has no GID {}", to_string(port_), gid);
}

Result<std::shared_ptr<ibv_ah>> VerbsDevice::handle_for(const mad::Address& address) {
  const mad::GlobalRoute route = address.global.value_or(mad::GlobalRoute{});
  const HandleKey key{address.remote_lid,         address.local_lid,   address.sl,
                      address.global.has_value(), route.remote_gid,    route.local_gid,
                      route.flow_label,           route.traffic_class, route.hop_limit};
  if (const auto found = handles_.find(key); found != handles_.end()) return found->second;

  const auto source = gid_index(route.local_gid);
  if (!source) return fail(source);
  ibv_ah_attr attributes{
      .grh = {.flow_label = route.flow_label,
              .sgid_index = *source,
              .hop_limit = route.hop_limit,
              .traffic_class = route.traffic_class},
      .dlid = address.remote_lid.value,
      .sl = address.sl,
      .src_path_bits = static_cast<std::uint8_t>(address.local_lid.value & ((1U << port_.lmc) - 1)),
      .is_global = address.global.has_value(),
      .port_num = port_.status.number};
  wire::write_field(attributes.grh.dgid.raw, 0, 128, route.remote_gid);
  ibv_ah* handle = ibv_create_ah(domain(), &attributes);
  if (handle == nullptr) return failure("address the datagram", errno);
  if (handles_.size() == kMostCachedHandles) handles_.clear();
  return handles_[key] = std::shared_ptr<ibv_ah>(handle, ibv_destroy_ah);
}

}  // namespace weft::host
