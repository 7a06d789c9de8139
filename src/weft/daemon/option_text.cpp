#include "weft/daemon/option_text.hpp"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <map>
#include <utility>

#include "weft/base/text.hpp"
#include "weft/daemon/settings.hpp"

namespace weft::daemon {
namespace {

class OptionText {
 public:
  void heading(std::string_view title) { text_ += fmt::format("\n# {}\n", title); }

  template <class Value>
  void put(std::string_view name, const Value& value) {
    text_ += fmt::format("{} {}\n", name, value);
    values_.emplace(name, fmt::format("{}", value));
  }
  void key(std::string_view name, std::uint64_t value) {
    put(name, fmt::format("{:#018x}", value));
  }
  void flag(std::string_view name, bool value) { put(name, value ? "TRUE" : "FALSE"); }
  void path(std::string_view name, const std::string& value) {
    put(name, value.empty() ? "(null)" : value);
  }

  void lanes(std::string_view prefix, const policy::Lanes& lanes) {
    const auto pairs = [](const std::vector<policy::ArbitrationEntry>& entries) {
      std::string list;
      for (const auto [lane, weight] : entries) {
        list += fmt::format("{}{}:{}", list.empty() ? "" : ",", lane, weight);
      }
      return list;
    };
    put(fmt::format("{}_high_limit", prefix), lanes.high_limit);
    put(fmt::format("{}_vlarb_high", prefix), pairs(lanes.high));
    put(fmt::format("{}_vlarb_low", prefix), pairs(lanes.low));
    put(fmt::format("{}_sl2vl", prefix), fmt::format("{}", fmt::join(lanes.lane_of_sl, ",")));
  }

  const std::string& text() const { return text_; }
  const std::map<std::string, std::string>& values() const { return values_; }

 private:
  std::map<std::string, std::string> values_;
  std::string text_ = "# Options for weft sm -F. Check them with 'weft config check'.\n";
};

void put_manager_options(OptionText& out, const policy::Options& options) {
  using std::chrono::duration_cast;
  const sm::Settings settings = settings_from(options);
  out.heading("Addresses and keys");
  out.put("guid", options.guid);
  out.key("subnet_prefix", settings.subnet_prefix);
  out.put("lmc", settings.lmc);
  out.put("sm_sl", settings.sm_sl);
  out.key("sm_key", settings.sm_key.value);
  if (options.sa_key) out.key("sa_key", options.sa_key.value);
  if (options.m_key) out.key("m_key", settings.m_key.value);
  out.flag("m_key_lookup", options.m_key_lookup);
  out.put("m_key_protection_level", settings.m_key_protect_bits);
  out.put("m_key_lease_period", settings.m_key_lease_seconds);

  out.heading("Election and pace");
  out.put("sm_priority", settings.priority);
  out.put("master_sm_priority", settings.master_priority);
  const auto& allowed = settings.allowed_managers;
  out.put("allowed_sm_guids", !allowed           ? "(null)"
                              : allowed->empty() ? "0"
                                                 : fmt::format("{}", fmt::join(*allowed, ",")));
  out.put("sminfo_polling_timeout",
          duration_cast<std::chrono::milliseconds>(settings.patience).count());
  out.put("polling_retry_number", 1);
  out.put("sweep_interval", duration_cast<std::chrono::seconds>(settings.sweep_interval).count());
  out.put("max_wire_smps", settings.smps.window);
  out.put("max_wire_smps_per_device", settings.smps.device_window);
  out.put("transaction_timeout",
          duration_cast<std::chrono::milliseconds>(settings.smps.timeout).count());
  out.put("transaction_retries", settings.smps.retries);

  out.heading("Links");
  out.put("subnet_timeout", settings.subnet_timeout);
  out.put("packet_life_time", settings.switch_lifetime);
  out.put("head_of_queue_lifetime", settings.head_of_queue_lifetime);
  out.put("leaf_head_of_queue_lifetime", settings.leaf_head_of_queue_lifetime);
  out.put("vl_stall_count", settings.vl_stall_count);
  out.put("leaf_vl_stall_count", settings.leaf_vl_stall_count);
  out.put("local_phy_errors_threshold", settings.phy_error_threshold);
  out.put("overrun_errors_threshold", settings.overrun_threshold);
  out.put("lanes", options.route_lanes);
  out.put("max_op_vls", static_cast<unsigned>(settings.max_lanes));
  out.put("force_link_width", settings.link_widths);
  out.put("force_link_speed", settings.link_speeds);
  out.put("force_link_speed_ext", options.force_link_speed_ext.value_or(0));
}

void put_policy_options(OptionText& out, const policy::Options& options) {
  constexpr std::array<std::string_view, 4> kEnforcement{"off", "in", "out", "both"};
  out.heading("Partitions");
  out.path("partition_config_file", options.partition_config_file);
  out.put("part_enforce",
          kEnforcement[(options.enforce_inbound ? 1 : 0) + (options.enforce_outbound ? 2 : 0)]);
  out.flag("allow_both_pkeys", options.allow_both_pkeys);

  out.heading("Quality of service");
  out.flag("qos", options.qos);
  out.path("qos_policy_file", options.qos_policy_file);
  for (std::size_t kind = 0; kind < policy::kPortKinds; ++kind) {
    out.lanes(policy::kLaneOptionPrefixes[kind], options.lanes[kind]);
  }

  out.heading("Files");
  out.path("log_file", options.log_file);
  out.put("log_flags", fmt::format("{:#04x}", options.log_flags));
  out.path("dump_files_dir", options.dump_files_dir);
  out.path("node_name_map_name", options.node_name_map_name);
  out.path("routing_engine", options.routes_from_file ? "file" : "");
  out.path("lfts_file", options.lfts_file);
}

OptionText spell_out(const policy::Options& options) {
  OptionText out;
  put_manager_options(out, options);
  put_policy_options(out, options);
  return out;
}

}  // namespace

std::vector<std::string> name_changed_options(const policy::Options& before,
                                              const policy::Options& after) {
  std::map<std::string, std::pair<std::string, std::string>> values;
  for (const OptionText old = spell_out(before); const auto& [name, value] : old.values()) {
    values[name].first = value;
  }
  for (const OptionText next = spell_out(after); const auto& [name, value] : next.values()) {
    values[name].second = value;
  }
  std::vector<std::string> names;
  for (const auto& [name, value] : values) {
    if (value.first == value.second) continue;
    // The timeout is spelt out as its product with the retries.
    const bool is_product = name == "sminfo_polling_timeout";
    if (is_product && before.polling_retry_number != after.polling_retry_number) {
      names.emplace_back("polling_retry_number");
    }
    if (!is_product || before.sminfo_polling_timeout != after.sminfo_polling_timeout) {
      names.push_back(name);
    }
  }
  return names;
}

std::string option_file_text(const policy::Options& options) { return spell_out(options).text(); }

}  // namespace weft::daemon
