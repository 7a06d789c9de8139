#include "weft/daemon/settings.hpp"

#include <chrono>

namespace weft::daemon {
namespace {

template <class Setting, class Option>
void take_option(Setting& setting, const std::optional<Option>& option) {
  if (option) setting = static_cast<Setting>(*option);
}

void take_link_options(sm::Settings& settings, const policy::Options& options) {
  constexpr std::uint8_t kNoExtendedSpeeds = 30;
  take_option(settings.switch_lifetime, options.packet_life_time);
  take_option(settings.head_of_queue_lifetime, options.head_of_queue_lifetime);
  take_option(settings.leaf_head_of_queue_lifetime, options.leaf_head_of_queue_lifetime);
  take_option(settings.vl_stall_count, options.vl_stall_count);
  take_option(settings.leaf_vl_stall_count, options.leaf_vl_stall_count);
  take_option(settings.phy_error_threshold, options.local_phy_errors_threshold);
  take_option(settings.overrun_threshold, options.overrun_errors_threshold);
  take_option(settings.max_lanes, options.max_op_vls);
  take_option(settings.link_widths, options.force_link_width);
  take_option(settings.link_speeds, options.force_link_speed);
  settings.disable_extended_link_speeds = options.force_link_speed_ext == kNoExtendedSpeeds;
  if (!settings.disable_extended_link_speeds) {
    take_option(settings.extended_link_speeds, options.force_link_speed_ext);
  }
}

void take_pace_options(sm::Settings& settings, const policy::Options& options) {
  using std::chrono::milliseconds;
  if (options.sweep_interval)
    settings.sweep_interval = std::chrono::seconds(*options.sweep_interval);
  if (options.sminfo_polling_timeout || options.polling_retry_number) {
    settings.patience = milliseconds(options.sminfo_polling_timeout.value_or(10'000)) *
                        options.polling_retry_number.value_or(4);
  }
  if (options.transaction_timeout)
    settings.smps.timeout = milliseconds(*options.transaction_timeout);
  take_option(settings.smps.retries, options.transaction_retries);
  // 0 means no limit, which a protocol without flow control cannot bear.
  if (options.max_wire_smps > 0U) take_option(settings.smps.window, options.max_wire_smps);
  if (options.max_wire_smps_per_device > 0U) {
    take_option(settings.smps.device_window, options.max_wire_smps_per_device);
  }
}

}  // namespace

sm::Settings settings_from(const policy::Options& options) {
  sm::Settings settings;
  settings.subnet_prefix = options.subnet_prefix;
  settings.subnet_timeout = options.subnet_timeout;
  take_option(settings.priority, options.sm_priority);
  take_option(settings.master_priority, options.master_sm_priority);
  settings.allowed_managers = options.allowed_sm_guids;
  take_option(settings.sm_key, options.sm_key);
  take_option(settings.m_key, options.m_key);
  take_option(settings.m_key_protect_bits, options.m_key_protection_level);
  take_option(settings.m_key_lease_seconds, options.m_key_lease_period);
  take_option(settings.lmc, options.lmc);
  take_option(settings.sm_sl, options.sm_sl);
  take_link_options(settings, options);
  take_pace_options(settings, options);
  return settings;
}

}  // namespace weft::daemon
