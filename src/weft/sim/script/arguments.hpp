#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weft/base/result.hpp"
#include "weft/base/time.hpp"
#include "weft/sim/hosts/linux_hosts.hpp"

namespace weft::sim {

/// "250ms", "1.5s", "2m" or "1h"; a bare number is seconds. At most a year.
std::optional<Duration> parse_duration(std::string_view text);

/// An amount of data, or a rate.
struct Volume {
  double bytes = 0;
  bool is_per_second = false;
};

/// A port as an action names it. If it has no number, the cables decide when the action is taken.
struct PortChoice {
  NodeIndex node = 0;
  std::optional<PortNumber> number;
  Guid vport;  // if one is named, in place of the node

  /// An adapter's only cable, or else where that was pulled from.
  Result<PortRef> cable_end(const Network& network) const;
  /// Port 0 of a switch, or an adapter's first port with a link.
  PortRef endport(const Network& network) const;
  /// The same, or the virtual port.
  Result<HostPort> host_port(const Network& network) const;
};

/// Takes the words of an action from the left. After the first mistake, which finish() reports,
/// every call returns a value that is not to be used.
class Arguments {
 public:
  Arguments(const Network& network, std::span<const std::string> words)
      : network_(network), topology_(network.initial_topology()), words_(words) {}

  bool at_end() const { return words_.empty() || !status_; }
  /// Takes the next word if it is this one.
  bool take(std::string_view keyword);
  /// Takes the next word if it is "key=NUMBER".
  std::optional<std::uint64_t> setting(std::string_view key, std::uint64_t most);

  std::string word(std::string_view what);
  std::uint64_t number(std::string_view what, std::uint64_t most);
  Duration duration();
  /// "5%" or "0.05".
  double share();
  wire::LinkRate rate();
  ErrorCounter counter();
  /// "10GB" or "40Gb/s".
  Volume volume();

  NodeIndex node();
  /// NODE PORT. The port may be left out of an adapter that has one cable.
  PortChoice port();
  /// NODE [PORT]: that port, or the one with the GUID given, or else all the node's.
  std::vector<PortRef> ports();
  /// NODE, which a port's GUID narrows to that port.
  PortChoice endport();
  /// The same, but not of a switch.
  PortChoice host();
  /// NODE, or any GUID that no physical port has, which is then that of a virtual port.
  PortChoice endport_or_vport();
  /// Takes the next word if it is a number that a LID can be.
  std::optional<Lid> lid();

  void reject(Error error);
  Result<void> finish();

 private:
  std::optional<PortRef> port_of(NodeIndex node);

  const Network& network_;
  const Topology& topology_;
  std::span<const std::string> words_;
  Result<void> status_;
};

}  // namespace weft::sim
