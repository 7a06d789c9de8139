#include "weft/policy/option_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "weft/policy/syntax.hpp"

namespace weft::policy {
namespace {

using Text = std::string_view;
using Count = std::uint64_t;
using std::chrono::milliseconds;

constexpr std::size_t kMaxArbitrationEntries = 64;
constexpr std::array<Text, 4> kEnforcements{"off", "in", "out", "both"};
/// How the options for each PortKind begin, and then those for all kinds.
constexpr std::array<Text, kPortKinds + 1> kLanePrefixes{"qos_ca", "qos_rtr", "qos_sw0", "qos_swe",
                                                         "qos"};

template <class Set, class Get>
OptionRow counted(std::string name, Bounds bounds, Set set, Get get, Text format = "{}") {
  return {std::move(name),
          [=](OptionDraft& draft, Text what, Text value) {
            return read_number(value, what, bounds).map([&](Count count) {
              set(draft.options, count);
            });
          },
          [=](const Options& options) { return fmt::format(fmt::runtime(format), get(options)); }};
}

template <class Value, class Owner>
OptionRow number(std::string name, Value Owner::* field, Bounds bounds, Text format = "{}") {
  using Printed = std::conditional_t<std::is_enum_v<Value>, unsigned, Value>;
  return counted(
      std::move(name), bounds,
      [=](Options& options, Count count) { options.*field = static_cast<Value>(count); },
      [=](const Options& options) { return static_cast<Printed>(options.*field); }, format);
}

/// 0 means no limit, which a protocol without flow control cannot bear. It leaves the default.
OptionRow window(std::string name, std::size_t mad::SmpOptions::* field) {
  return counted(
      std::move(name), {0, 0x7FFF'FFFF},
      [=](Options& options, Count count) {
        options.smps.*field = count != 0 ? count : mad::SmpOptions().*field;
      },
      [=](const Options& options) { return options.smps.*field; });
}

Result<void> read_flag(bool& target, OptionDraft& draft, Text name, Text value) {
  target = equal_ignoring_case(value, "TRUE");
  if (target && value != "TRUE")
    draft.remark("OpenSM reads this as FALSE unless it is in capitals.");
  if (target || equal_ignoring_case(value, "FALSE")) return {};
  return fail("{} must be TRUE or FALSE, and not {}.", name, quoted_word(value));
}

OptionRow flag(std::string name, bool Options::* field) {
  return {std::move(name),
          [=](OptionDraft& draft, Text what, Text value) {
            return read_flag(draft.options.*field, draft, what, value);
          },
          [=](const Options& options) { return options.*field ? "TRUE" : "FALSE"; }};
}

OptionRow path(std::string name, std::string Options::* field) {
  const auto read = [=](OptionDraft& draft, Text what, Text value) -> Result<void> {
    // Messages show a path whole, so it must not end in the key of a misspelt option.
    for (Scanner words(value); !words.word().empty();) {
      if (words.sees("0x")) return fail("{} takes one path, but a number follows it.", what);
    }
    draft.options.*field = value.empty() ? Options().*field : std::string(value);
    return {};
  };
  return {std::move(name), read, [=](const Options& options) {
            return (options.*field).empty() ? "(null)" : options.*field;
          }};
}

std::string print_key(Secret key) { return fmt::format("{:#018x}", key.value); }

Result<void> read_key(Secret& key, Text name, Text value) {
  if (read_into(key, value, name, {})) return {};
  return fail("{} must be written as 0x and up to 16 hexadecimal digits.", name);
}

Result<void> read_m_key(OptionDraft& draft, Text name, Text value) {
  draft.options.names_m_key = true;
  return read_key(draft.options.m_key, name, value);
}

Result<void> read_sa_key(OptionDraft& draft, Text name, Text value) {
  Secret& key = draft.options.sa_key;
  return read_key(key, name, value).map([&] {
    if (key && !is_well_known(key)) return;
    key = {};
    draft.verdicts.back().treatment = Treatment::not_supported;
    draft.remark("Anyone knows this key, so weft makes its own.");
  });
}

/// An empty value sets no list. "0" is a list with no GUID in it.
Result<void> read_allowed_managers(OptionDraft& draft, Text name, Text value) {
  std::string spaced(value);
  std::ranges::replace_if(spaced, [](char c) { return c == ',' || c == ';'; }, ' ');
  auto& guids = draft.options.allowed_managers = std::nullopt;
  for (Scanner words(spaced); !words.at_end();) {
    const auto guid = read_number(words.word(), name);
    if (!guid)
      return fail("{} takes port GUIDs, each with 0x and with commas between, or 0.", name);
    if (!guids) guids.emplace();
    if (*guid != 0) guids->emplace_back(*guid);
  }
  return {};
}

std::string print_allowed_managers(const Options& options) {
  const auto& guids = options.allowed_managers;
  if (!guids) return "(null)";
  return guids->empty() ? "0" : fmt::format("{}", fmt::join(*guids, ","));
}

Result<void> read_enforcement(OptionDraft& draft, Text name, Text value) {
  const std::size_t index =
      std::ranges::find(kEnforcements, lower_case(value)) - kEnforcements.begin();
  draft.options.enforce_inbound = index % 2 != 0;
  draft.options.enforce_outbound = index >= 2;
  if (index < kEnforcements.size()) return {};
  return fail("{} must be both, in, out or off, and not {}.", name, quoted_word(value));
}

std::string print_enforcement(const Options& options) {
  return std::string(
      kEnforcements[(options.enforce_inbound ? 1 : 0) + (options.enforce_outbound ? 2 : 0)]);
}

bool is_adaptive_engine(Text engine) {
  return Scanner(engine).sees("ar_") || Scanner(engine).sees("dfp");
}

Result<void> read_routing_engine(OptionDraft& draft, Text /*name*/, Text value) {
  draft.options.routes_from_file = selects_file(value);
  const std::vector<Text> engines = split(value, ',');
  const auto adaptive = std::ranges::find_if(engines, is_adaptive_engine);
  draft.names_static_engine = !engines.empty() && adaptive == engines.end();
  if (adaptive != engines.end()) {
    draft.verdicts.back().treatment = Treatment::not_supported;
    draft.verdicts.back().lost = Feature::adaptive_routing;
    draft.remark(fmt::format("{} routes adaptively, and weft's own routes are static.",
                             quoted_word(*adaptive)));
  } else if (!value.empty() && !draft.options.routes_from_file) {
    draft.remark(fmt::format("{} selects weft's own routing.", quoted_word(value)));
  }
  return {};
}

Result<void> read_sl_to_vl(LaneOptions& lanes, Text name, Text list) {
  lanes.lane_of_sl.reset();
  if (list.empty()) return {};
  const std::vector<Text> items = split(list, ',');
  if (items.size() > 16 || list.starts_with(',') || list.find(",,") != Text::npos) {
    return fail("{} takes one lane for each of the 16 service levels, between commas.", name);
  }
  auto& table = lanes.lane_of_sl.emplace();
  for (std::size_t sl = 0; sl < items.size(); ++sl) {
    if (auto done = read_into(table[sl], items[sl], "a lane", {0, 15}); !done) return done;
  }
  return {};
}

Result<void> read_arbitration(std::optional<std::vector<ArbitrationEntry>>& table, Text name,
                              Text list) {
  table.reset();
  if (list.empty()) return {};
  table.emplace();
  for (const Text item : split(list, ',')) {
    const auto [lane, weight] = halve(item, ':');
    if (!weight || table->size() == kMaxArbitrationEntries) {
      return fail("{} takes up to 64 pairs of lane:weight, between commas.", name);
    }
    ArbitrationEntry& entry = table->emplace_back();
    if (auto done = read_into(entry.lane, lane, "a lane", {0, 14}); !done) return done;
    if (auto done = read_into(entry.weight, *weight, "a weight", {0, 255}); !done) return done;
  }
  return {};
}

Result<void> read_high_limit(LaneOptions& lanes, Text name, Text value) {
  lanes.high_limit.reset();
  return value == "-1" ? Result<void>() : read_into(lanes.high_limit, value, name, {0, 255});
}

std::string print_arbitration(const std::vector<ArbitrationEntry>& entries) {
  std::string list;
  for (const auto [lane, weight] : entries)
    list += fmt::format("{}{}:{}", list.empty() ? "" : ",", lane, weight);
  return list;
}

/// Adds qos_sl2vl and its like, and their forms for each kind of port, such as qos_ca_sl2vl.
std::vector<OptionRow> with_lane_rows(std::vector<OptionRow> rows) {
  for (std::size_t kind = 0; kind <= kPortKinds; ++kind) {
    const bool is_general = kind == kPortKinds;
    const auto add = [&](Text suffix, auto read, auto print) {
      rows.push_back(
          {fmt::format("{}_{}", kLanePrefixes[kind], suffix),
           [=](OptionDraft& draft, Text name, Text value) {
             return read(is_general ? draft.all_lanes : draft.lanes_of_kind[kind], name, value);
           },
           [=](const Options& options) { return is_general ? "" : print(options.lanes[kind]); }});
    };
    add("high_limit", read_high_limit,
        [](const Lanes& lanes) { return fmt::format("{}", lanes.high_limit); });
    add(
        "vlarb_high",
        [](LaneOptions& lanes, Text name, Text list) {
          return read_arbitration(lanes.high, name, list);
        },
        [](const Lanes& lanes) { return print_arbitration(lanes.high); });
    add(
        "vlarb_low",
        [](LaneOptions& lanes, Text name, Text list) {
          return read_arbitration(lanes.low, name, list);
        },
        [](const Lanes& lanes) { return print_arbitration(lanes.low); });
    add("sl2vl", read_sl_to_vl,
        [](const Lanes& lanes) { return fmt::format("{}", fmt::join(lanes.lane_of_sl, ",")); });
  }
  return rows;
}

std::vector<OptionRow> address_rows() {
  return {
      number("guid", &Options::guid, {}),
      number("subnet_prefix", &Options::subnet_prefix, {1, 0xFEFF'FFFF'FFFF'FFFF}, "{:#018x}"),
      number("lmc", &Options::lmc, {0, 7}),
      number("sm_sl", &Options::sm_sl, kServiceLevels),
      {"sm_key",
       [](OptionDraft& draft, Text name, Text value) {
         return read_key(draft.options.sm_key, name, value);
       },
       [](const Options& options) { return print_key(options.sm_key); }},
      {"sa_key", read_sa_key,
       [](const Options& options) { return options.sa_key ? print_key(options.sa_key) : ""; }},
      {"m_key", read_m_key,
       [](const Options& options) { return options.names_m_key ? print_key(options.m_key) : ""; }},
      flag("m_key_lookup", &Options::m_key_lookup),
      flag("m_key_per_port", &Options::m_key_per_port),
      {"key_mgr_seed",
       [](OptionDraft& draft, Text name, Text value) {
         return read_key(draft.options.key_seed, name, value);
       },
       [](const Options& options) { return options.key_seed ? print_key(options.key_seed) : ""; }},
      number("m_key_protection_level", &Options::m_key_protect_bits, {0, 3}),
      number("m_key_lease_period", &Options::m_key_lease_seconds, {0, 0xFFFF})};
}

std::vector<OptionRow> election_rows() {
  return {
      number("sm_priority", &Options::priority, {0, 15}),
      number("master_sm_priority", &Options::master_priority, {0, 15}),
      flag("sm_preemption", &Options::allows_preemption),
      {"allowed_sm_guids", read_allowed_managers, print_allowed_managers},
      counted(
          "sminfo_polling_timeout", {1, 86'400'000},
          [](Options& options, Count count) { options.polling_timeout = milliseconds(count); },
          [](const Options& options) { return options.patience() / milliseconds(1); }),
      counted(
          "polling_retry_number", {1, 10'000},
          [](Options& options, Count count) { options.polling_retries = count; },
          [](const Options&) { return 1; }),
      counted(
          "sweep_interval", {0, 0xFFFF'FFFF},
          [](Options& options, Count count) {
            options.sweep_interval = std::chrono::seconds(count);
          },
          [](const Options& options) { return options.sweep_interval / std::chrono::seconds(1); }),
      window("max_wire_smps", &mad::SmpOptions::window),
      window("max_wire_smps_per_device", &mad::SmpOptions::device_window),
      counted(
          "transaction_timeout", {1, 600'000},
          [](Options& options, Count count) { options.smps.timeout = milliseconds(count); },
          [](const Options& options) { return options.smps.timeout / milliseconds(1); }),
      counted(
          "long_transaction_timeout", {1, 600'000},
          [](Options& options, Count count) { options.smps.long_timeout = milliseconds(count); },
          [](const Options& options) { return options.smps.long_timeout / milliseconds(1); }),
      counted(
          "transaction_retries", {0, 1000},
          [](Options& options, Count count) { options.smps.retries = count; },
          [](const Options& options) { return options.smps.retries; })};
}

std::vector<OptionRow> link_rows() {
  return {number("subnet_timeout", &Options::subnet_timeout, {0, 31}),
          number("packet_life_time", &Options::switch_lifetime, {0, 31}),
          number("head_of_queue_lifetime", &Options::head_of_queue_lifetime, {0, 31}),
          number("leaf_head_of_queue_lifetime", &Options::leaf_head_of_queue_lifetime, {0, 31}),
          number("vl_stall_count", &Options::vl_stall_count, {0, 7}),
          number("leaf_vl_stall_count", &Options::leaf_vl_stall_count, {0, 7}),
          number("local_phy_errors_threshold", &Options::phy_error_threshold, {0, 15}),
          number("overrun_errors_threshold", &Options::overrun_threshold, {0, 15}),
          number("lanes", &Options::route_lanes, {1, 15}),
          number("max_op_vls", &Options::max_lanes, {1, 5}),
          number("force_link_width", &Options::link_widths, {0, 255}),
          number("force_link_speed", &Options::link_speeds, {0, 15}),
          number("force_link_speed_ext", &Options::extended_link_speeds, {0, 31}),
          number("fdr10", &Options::fdr10, {0, 255}),
          flag("use_mfttop", &Options::uses_multicast_top)};
}

std::vector<OptionRow> partition_rows() {
  return {path("partition_config_file", &Options::partition_config_file),
          {"part_enforce", read_enforcement, print_enforcement},
          {"no_partition_enforcement",
           [](OptionDraft& draft, Text name, Text value) {
             return read_flag(draft.has_no_enforcement, draft, name, value);
           }},
          flag("allow_both_pkeys", &Options::allow_both_pkeys)};
}

std::vector<OptionRow> administrator_rows() {
  constexpr Bounds kCounts{0, 0xFFFF'FFFF};
  return {flag("use_original_extended_sa_rates_only", &Options::original_rates_only),
          number("max_rate_enum", &Options::max_rate_code, {kRateCodes.least, 63}),
          flag("sa_check_sgid_spoofing", &Options::checks_source_gid),
          number("sa_rate_threshold", &Options::sa_requests_per_100_ms, kCounts),
          flag("sa_enhanced_trust_model", &Options::restricts_untrusted),
          flag("sa_etm_allow_untrusted_proxy_requests", &Options::allows_untrusted_proxies),
          flag("sa_etm_allow_untrusted_guidinfo_rec", &Options::allows_untrusted_aliases),
          flag("sa_etm_allow_guidinfo_rec_by_vf", &Options::allows_aliases_from_functions),
          number("sa_etm_max_num_mcgs", &Options::most_groups, kCounts),
          number("sa_etm_max_num_srvcs", &Options::most_services, kCounts),
          number("sa_etm_max_num_event_subs", &Options::most_subscriptions, kCounts)};
}

std::vector<OptionRow> virtual_port_rows() {
  OptionRow mode = number("virt_enabled", &Options::virtualization, {0, 2});
  mode.print = [print = mode.print](const Options& options) {
    return options.virtualization == Virtualization::observe ? "" : print(options);
  };
  return {mode,
          number("virt_max_ports_in_process", &Options::most_adapters_in_process, {0, 0xFFFF'FFFF}),
          number("virt_default_hop_limit", &Options::virtual_hop_limit, {0, 255}),
          flag("enable_virt_rec_ext", &Options::lists_virtual_ports)};
}

std::vector<OptionRow> file_rows() {
  return {path("log_file", &Options::log_file),
          number("log_flags", &Options::log_flags, {0, 255}, "{:#04x}"),
          path("dump_files_dir", &Options::dump_files_dir),
          path("node_name_map_name", &Options::node_name_map_name),
          {"routing_engine", read_routing_engine,
           [](const Options& options) { return options.routes_from_file ? "file" : "(null)"; }},
          path("lfts_file", &Options::lfts_file)};
}

}  // namespace

const std::vector<OptionSection>& option_table() {
  static const std::vector<OptionSection> kTable{
      {"Addresses and keys", address_rows()},
      {"Election and pace", election_rows()},
      {"Links", link_rows()},
      {"Partitions", partition_rows()},
      {"Virtual ports", virtual_port_rows()},
      {"Quality of service", with_lane_rows({flag("qos", &Options::qos),
                                             path("qos_policy_file", &Options::qos_policy_file)})},
      {"Subnet administrator", administrator_rows()},
      {"Files", file_rows()}};
  return kTable;
}

std::vector<std::string> name_changed_options(const Options& before, const Options& after) {
  std::vector<std::string> names;
  for (const OptionSection& section : option_table()) {
    for (const OptionRow& row : section.rows) {
      if (row.print(before) != row.print(after)) names.push_back(row.name);
    }
  }
  std::ranges::sort(names);
  // The timeout is spelt out as its product with the retries.
  if (before.patience() != after.patience()) {
    if (before.polling_retries != after.polling_retries) names.emplace_back("polling_retry_number");
    if (before.polling_timeout == after.polling_timeout)
      std::erase(names, "sminfo_polling_timeout");
  }
  return names;
}

std::string option_file_text(const Options& options) {
  std::string text = "# Options for weft sm -F. Check them with 'weft config check'.\n";
  for (const OptionSection& section : option_table()) {
    text += fmt::format("\n# {}\n", section.title);
    for (const OptionRow& row : section.rows) {
      if (const std::string value = row.print(options); !value.empty())
        text += fmt::format("{} {}\n", row.name, value);
    }
  }
  return text;
}

}  // namespace weft::policy
