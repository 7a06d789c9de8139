#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/policy/lanes.hpp"

namespace weft::policy {

/// How the options for each PortKind begin.
inline constexpr std::array<std::string_view, kPortKinds> kLaneOptionPrefixes{"qos_ca", "qos_rtr",
                                                                              "qos_sw0", "qos_swe"};

/// What opensm.conf sets, mostly under the names that it has there. What is empty was not set,
/// and is left to the manager's default.
struct Options {
  Secret sa_key;  // 0 unless the file has one that is not well known
  std::uint64_t subnet_prefix = kDefaultSubnetPrefix;
  std::uint8_t subnet_timeout = 18;  // also the packet lifetime of paths and groups

  bool allow_both_pkeys = false;
  bool enforce_inbound = true;
  bool enforce_outbound = true;

  bool qos = false;
  std::array<Lanes, kPortKinds> lanes;

  /// How many lanes the routes may rely on; see docs/lanes.md.
  std::uint8_t route_lanes = 1;

  Guid guid;
  std::optional<Secret> sm_key;
  std::optional<Secret> m_key;
  bool m_key_lookup = true;  // in guid2mkey
  std::optional<std::uint8_t> m_key_protection_level;
  std::optional<std::uint16_t> m_key_lease_period;
  std::optional<std::uint8_t> sm_priority;
  std::optional<std::uint8_t> master_sm_priority;
  std::optional<std::vector<Guid>> allowed_sm_guids;
  std::optional<std::uint8_t> sm_sl;
  std::optional<std::uint8_t> lmc;

  std::optional<std::uint8_t> packet_life_time;
  std::optional<std::uint8_t> head_of_queue_lifetime;
  std::optional<std::uint8_t> leaf_head_of_queue_lifetime;
  std::optional<std::uint8_t> vl_stall_count;
  std::optional<std::uint8_t> leaf_vl_stall_count;
  std::optional<std::uint8_t> local_phy_errors_threshold;
  std::optional<std::uint8_t> overrun_errors_threshold;
  std::optional<std::uint8_t> max_op_vls;
  std::optional<std::uint8_t> force_link_width;
  std::optional<std::uint8_t> force_link_speed;
  std::optional<std::uint8_t> force_link_speed_ext;

  std::optional<std::uint32_t> sweep_interval;          // seconds
  std::optional<std::uint32_t> sminfo_polling_timeout;  // milliseconds
  std::optional<std::uint32_t> polling_retry_number;
  std::optional<std::uint32_t> transaction_timeout;  // milliseconds
  std::optional<std::uint32_t> transaction_retries;
  std::optional<std::uint32_t> max_wire_smps;
  std::optional<std::uint32_t> max_wire_smps_per_device;

  bool routes_from_file = false;
  std::string lfts_file;
  std::string partition_config_file;
  std::string qos_policy_file;
  std::string node_name_map_name;

  std::string log_file;
  std::uint8_t log_flags = 0x03;
  std::string dump_files_dir = "/var/log";

  /// Whether to write the fabric and its routes to dump_files_dir.
  bool dumps_routes() const { return (log_flags & 0x40U) != 0; }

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

/// What became of one line. It never holds the value, which may be a key.
struct OptionVerdict {
  std::size_t line = 0;
  std::string name;
  Treatment treatment = Treatment::honoured;
  std::string reason;  // a sentence; may be empty for an option that is honoured
};

struct OptionFile {
  Options options;
  std::vector<OptionVerdict> verdicts;  // one for each option, in the file's order
};

/// Reads opensm.conf. Fails on a line or a value that makes no sense; whoever starts a manager
/// must also stop at a verdict of `refused`.
Result<OptionFile> read_options(LineReader& lines);

}  // namespace weft::policy
