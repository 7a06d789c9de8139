#pragma once

#include <fmt/format.h>

#include "memory/tenant_site.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/wire/sa_paths.hpp"

namespace weft::test {

using policy::Virtualization;
using sim::HostPort;

inline constexpr Guid kAnn{0x02F0'0000'0000'00A1};
inline constexpr Guid kAmy{0x02F0'0000'0000'00A2};
inline constexpr Guid kBob{0x02F0'0000'0000'00B1};
inline constexpr Guid kBen{0x02F0'0000'0000'00B2};

/// A site with hypervisors. No physical host is in a tenant.
struct GuestSite : TenantSite {
  using TenantSite::TenantSite;

  static std::string tenants_of(std::vector<Guid> red = {kAnn, kAmy},
                                std::vector<Guid> blue = {kBob, kBen}) {
    return fmt::format(
        "{}red=0x10, ipoib, indx0, defmember=full : {} ;\nblue=0x20, ipoib, indx0, defmember=full "
        ": {} ;\n",
        kClosed, fmt::join(red, ", "), fmt::join(blue, ", "));
  }

  void write_files(const std::string& partitions, Virtualization mode = Virtualization::manage) {
    policy::Options options;
    options.virtualization = mode;
    host.policy = standby.policy = policy_of(partitions, options);
  }

  void begin(const std::string& partitions = tenants_of(),
             Virtualization mode = Virtualization::manage) {
    write_files(partitions, mode);
    host.start();
    catch_up(2s);
  }

  void add_standby() {
    standby.start();
    clock.run_for(5s);
  }

  template <class Change>
  void give_habit(std::size_t hypervisor, Change change) {
    sim::Habits habits = network.device(hosts[hypervisor].node).habits;
    change(habits);
    network.set_habits(hosts[hypervisor].node, habits);
  }

  HostPort bring_up(std::size_t hypervisor, wire::VPortIndex index, Guid port,
                    bool shares_lid = false) {
    network.bring_up_vport(hosts[hypervisor], index,
                           {port, shares_lid ? std::optional<wire::VPortIndex>(0) : std::nullopt});
    return {hosts[hypervisor], index};
  }

  const sim::DevicePort& at(HostPort port) const { return network.port(port, port.vport); }
  bool is_active(HostPort port) const { return at(port).info.state() == wire::PortState::active; }
  Gid gid_of(HostPort port) const { return {at(port).info.gid_prefix(), at(port).guid}; }

  bool reaches(HostPort from, HostPort to, PKey partition) {
    if (!is_active(from) || !is_active(to)) return false;
    return network
               .probe({.from = from,
                       .to = at(to).info.lid(),
                       .partition = partition,
                       .from_vport = from.vport,
                       .to_guid = at(to).guid})
               .ends.front() == sim::ProbeResult::End{sim::Fate::delivered, to, to.vport};
  }

  bool reaches_at_all(HostPort from, HostPort to) {
    return std::ranges::any_of(std::array{kDefaultPartition, kRed, kBlue}, [&](PKey key) {
      return reaches(from, to, key) || reaches(to, from, key);
    });
  }

  /// As a Linux host on `from` would ask.
  std::optional<wire::PathRecord> path(HostPort from, HostPort to, PKey partition) {
    if (!linux_hosts.running().contains(from)) linux_hosts.start_guest(from);
    clock.run_for(100ms);
    std::optional<Result<wire::PathRecord>> found;
    linux_hosts.at(from).resolve(gid_of(to), partition, sim::LinuxHost::Resolver::rdma_cm,
                                 [&](const auto& record) { found = record; });
    clock.run_until([&] { return found.has_value(); }, 1min);
    return found && *found ? std::optional(**found) : std::nullopt;
  }

  std::uint64_t count_smps() const {
    const sim::Statistics all = network.statistics();
    return all.gets + all.sets_applied + all.sets_refused + all.unsupported;
  }

  std::string status() {
    catch_up(1s);
    return ask_text("status", {{"format", "text"}});
  }

  sim::LinuxHosts linux_hosts{network};
};

}  // namespace weft::test
