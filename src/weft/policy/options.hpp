#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/policy/lanes.hpp"
#include "weft/policy/losses.hpp"
#include "weft/policy/option_override.hpp"
#include "weft/wire/sa_rate.hpp"

namespace weft::policy {

/// The options that take a restart to change. Each has a row in option_table.cpp.
///
/// The defaults that reach the wire are OpenSM's, so that either manager can follow the other
/// without touching a port. Lifetimes are exponents of 4.096 microseconds.
struct StartOptions {
  Guid guid;
  std::uint64_t subnet_prefix = kDefaultSubnetPrefix;
  std::uint8_t lmc = 0;
  std::uint8_t sm_sl = 0;
  Secret sm_key{1};
  Secret sa_key;  // 0 unless the file has one that is not well known
  Secret m_key;
  bool names_m_key = false;  // even if as 0
  bool m_key_lookup = true;  // in guid2mkey
  bool m_key_per_port = false;
  Secret key_seed;
  std::uint8_t m_key_protect_bits = 0;
  std::uint16_t m_key_lease_seconds = 0;

  std::uint8_t priority = 0;
  std::uint8_t master_priority = 0;  // while it is master, if that is higher
  bool allows_preemption = true;     // by a standby with a higher priority
  /// If set, the port GUIDs of the only managers that may be handed the fabric.
  std::optional<std::vector<Guid>> allowed_managers;
  std::optional<std::chrono::milliseconds> polling_timeout;  // see patience()
  std::optional<std::uint32_t> polling_retries;
  /// Between looks for changes that raised no trap. Zero means never.
  Duration sweep_interval = std::chrono::seconds(10);
  mad::SmpOptions smps;

  std::uint8_t subnet_timeout = 18;  // also the packet lifetime of paths and groups
  std::uint8_t switch_lifetime = 18;
  std::uint8_t head_of_queue_lifetime = 18;
  std::uint8_t leaf_head_of_queue_lifetime = 16;
  std::uint8_t vl_stall_count = 7;
  std::uint8_t leaf_vl_stall_count = 7;
  std::uint8_t phy_error_threshold = 8;
  std::uint8_t overrun_threshold = 8;
  /// How many lanes the routes may rely on; see docs/lanes.md.
  std::uint8_t route_lanes = 1;
  wire::DataLanes max_lanes = wire::DataLanes::fifteen;
  // PortInfo's masks, cut down to what each port supports; 0 leaves a port as it is.
  // They take effect when a link next trains.
  std::uint8_t link_widths = 0xFF;
  std::uint8_t link_speeds = 0x0F;
  std::uint8_t extended_link_speeds = 0x1F;  // 30 turns them off
  std::uint8_t fdr10 = 1;                    // 0 leaves a port as it is, and 2 turns it off
  bool uses_multicast_top = true;

  std::string log_file;
  std::uint8_t log_flags = 0x03;
  std::string dump_files_dir = "/var/log";
  std::string node_name_map_name;
  bool routes_from_file = false;
  std::string lfts_file;

  /// How long a master that holds its port but does not answer is left in office.
  Duration patience() const {
    if (!polling_timeout && !polling_retries) return std::chrono::seconds(30);
    return polling_timeout.value_or(std::chrono::seconds(10)) * polling_retries.value_or(4);
  }
  /// Whether to write the fabric and its routes to dump_files_dir.
  bool dumps_routes() const { return (log_flags & 0x40U) != 0; }

  friend bool operator==(const StartOptions&, const StartOptions&) = default;
};

/// The first three are the values of virt_enabled.
enum class Virtualization : std::uint8_t { ignore, disable, manage, observe };

/// All that opensm.conf sets. A reload changes those that are declared here.
struct Options : StartOptions {
  std::string partition_config_file;
  bool allow_both_pkeys = false;
  bool enforce_inbound = true;
  bool enforce_outbound = true;
  bool qos = false;
  std::string qos_policy_file;
  std::array<Lanes, kPortKinds> lanes;

  Virtualization virtualization = Virtualization::observe;
  std::uint32_t most_adapters_in_process = 64;  // 0 means all
  std::uint8_t virtual_hop_limit = 2;
  bool lists_virtual_ports = true;  // in NodeRecords and PortInfoRecords

  bool original_rates_only = false;
  std::uint8_t max_rate_code = 63;
  bool checks_source_gid = true;
  std::uint32_t sa_requests_per_100_ms = 0;  // of one port; 0 means no limit
  /// NVIDIA's enhanced trust model. The six options after it count only while it is on.
  bool restricts_untrusted = false;
  bool allows_untrusted_proxies = true;
  bool allows_untrusted_aliases = true;
  bool allows_aliases_from_functions = true;
  std::uint32_t most_groups = 0;
  std::uint32_t most_services = 0;
  std::uint32_t most_subscriptions = 0;

  /// What one port may have, where weft by itself allows `own_limit`.
  std::size_t quota(std::uint32_t Options::* most, std::size_t own_limit) const {
    const std::size_t asked = restricts_untrusted ? this->*most : 0;
    return asked != 0 && asked < own_limit ? asked : own_limit;
  }
  /// The highest rate code that the SA may choose.
  wire::Rate newest_rate() const {
    const auto code = static_cast<wire::Rate>(max_rate_code);
    return original_rates_only && code > wire::Rate::gbps_300 ? wire::Rate::gbps_300 : code;
  }
  const Lanes& lanes_of(PortKind kind) const { return lanes[static_cast<std::size_t>(kind)]; }

  friend bool operator==(const Options&, const Options&) = default;
};

/// Fails if routes over several lanes do not go with the other options.
Result<void> check_route_lanes(const Options& options);

/// Whether a list of OpenSM's routing engines starts with "file".
bool selects_file(std::string_view engines);

enum class Treatment : std::uint8_t {
  honoured,
  not_needed,
  not_supported,
  unknown,
  refused,  // it asks for a protection that weft would not give, or may be a misspelling of one
};

/// What became of one line or flag. It never holds the value, which may be a key.
struct OptionVerdict {
  std::size_t line = 0;  // 0 for a flag
  std::string name;
  Treatment treatment = Treatment::honoured;
  std::string reason;  // a sentence; may be empty for an option that is honoured
  std::string flag;
  Feature lost = Feature::none;

  /// "lmc (line 7)", or "lmc (--lmc)"
  std::string name_and_place() const;
};

struct OptionFile {
  Options options;
  std::vector<OptionVerdict> verdicts;  // one for each option, in the file's order; then the flags
  Losses losses;
};

/// Reads opensm.conf, and then the flags. Fails on a line or a value that makes no sense; whoever
/// starts a manager must also stop at a verdict of `refused`.
Result<OptionFile> read_options(LineReader& lines, std::span<const OptionOverride> flags = {});

}  // namespace weft::policy
