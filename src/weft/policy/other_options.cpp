#include "weft/policy/other_options.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "weft/policy/syntax.hpp"

namespace weft::policy {
namespace {

struct Family {
  Treatment treatment;
  std::string_view reason;
  std::string_view members;  // "name" or "name=harmless|values", between blanks
  Feature lost = Feature::none;
};

constexpr Treatment kNotNeeded = Treatment::not_needed;
constexpr Treatment kNotSupported = Treatment::not_supported;

constexpr std::array kFamilies{
    Family{Treatment::refused, "weft sets no keys for these management classes.",
           "cc_key cc_key_enable=0|1 vs_key_enable=0|1 n2n_key_enable=0|1"},

    Family{Treatment::refused, "weft does not read this policy file.",
           "tenants_policy_enabled router_policy_enabled topo_config_enabled "
           "service_name2key_map_file"},
    Family{Treatment::refused, "weft has no inactive state, and would manage the subnet.",
           "sm_inactive"},

    Family{kNotNeeded, "It tunes OpenSM's routing engines; weft routes any cabling without hints.",
           "port_profile_switch_nodes port_prof_ignore_file dimn_ports_file "
           "port_search_ordering_file connect_roots use_ucast_cache lid_matrix_dump_file "
           "root_guid_file cn_guid_file io_guid_file ids_guid_file port_shifting scatter_ports "
           "max_reverse_hops guid_routing_order_file guid_routing_order_no_scatter torus_config "
           "do_mesh_analysis lash_start_vl nue_max_num_vls nue_include_switches "
           "quasi_ftree_indexing calculate_missing_routes max_cas_on_spine dfp_max_cas_on_spine "
           "find_roots_color_algorithm dfp_find_roots_color_algorithm dfp_down_up_turns_mode "
           "ftree_ca_order_dump_file pqft_structure updn_lid_tracking_mode "
           "updn_lid_tracking_converge_routes updn_lid_tracking_prefer_total_routes "
           "use_scatter_for_switch_lid dor_hyper_cube_mode routing_flags max_topologies_per_sw "
           "auto_join_hca_wo_topo improved_lmc_path_distribution offsweep_balancing_window "
           "multicast_optimization enable_inc_mc_routing"},
    Family{kNotNeeded, "It tunes OpenSM's threads and queues; weft sizes its own.",
           "single_thread max_wire_smps2 max_smps_timeout "
           "max_msg_fifo_timeout max_msg_fifo_len routing_threads_num max_threads_per_core "
           "smp_threads gmp_threads gmp_traps_threads_num max_sa_reports_queued "
           "max_sa_reports_on_wire sa_pr_full_world_queries_allowed "
           "enable_queries_during_routing max_seq_redisc max_alt_dr_path_retries "
           "mepi_cache_enabled get_mft_tables enable_crashd exit_on_fatal"},
    Family{kNotNeeded, "weft follows traps, and checks the fabric a part at a time.",
           "force_heavy_sweep force_heavy_sweep_window sweep_on_trap sweep_every_hup_signal"},
    Family{kNotNeeded, "weft does this wherever a device allows it.",
           "use_optimized_slvl use_optimized_port_mask_slvl validate_smps "
           "support_mepi_speeds consolidate_ipv6_snm_req"},
    Family{kNotNeeded, "weft keeps its own state, always and durably.",
           "honor_guid2lid_file fsync_high_avail_files sm_db_dump load_inform_info_from_sadb"},
    Family{kNotNeeded, "weft logs each change once, and at once.",
           "force_log_flush per_module_logging_file syslog_log_flags "
           "suppress_sl2vl_mad_status_errors verbose_bypass_policy_file osm_stats_interval "
           "osm_stats_dump_limit osm_perflog_dump_limit enable_performance_logging "
           "osm_stats_dump_per_sm_port"},
    Family{kNotNeeded, "It has no effect in OpenSM either; max_op_vls limits the lanes.",
           "qos_max_vls qos_ca_max_vls qos_sw0_max_vls qos_swe_max_vls qos_rtr_max_vls"},
    Family{kNotNeeded, "weft polls the counters by itself.",
           "perfmgr perfmgr_redir perfmgr_sweep_time_s perfmgr_max_outstanding_queries "
           "perfmgr_ignore_cas perfmgr_rm_nodes perfmgr_log_errors perfmgr_query_cpi "
           "perfmgr_xmit_wait_log perfmgr_xmit_wait_threshold event_db_dump_file"},
    Family{
        kNotNeeded, "It tunes a feature that another option turns on, and that weft lacks.",
        "console_port event_plugin_options cc_max_outstanding_mads cc_sw_cong_setting_control_map "
        "cc_sw_cong_setting_victim_mask cc_sw_cong_setting_credit_mask "
        "cc_sw_cong_setting_threshold cc_sw_cong_setting_packet_size "
        "cc_sw_cong_setting_credit_starvation_threshold "
        "cc_sw_cong_setting_credit_starvation_return_delay cc_sw_cong_setting_marking_rate "
        "cc_ca_cong_setting_port_control cc_ca_cong_setting_control_map "
        "cc_ca_cong_setting_ccti_timer cc_ca_cong_setting_ccti_increase "
        "cc_ca_cong_setting_trigger_threshold cc_ca_cong_setting_ccti_min cc_cct "
        "congestion_control_policy_file ppcc_algo_dir cc_key_lease_period cc_key_protect_bit "
        "vs_key_lease_period vs_key_ci_protect_bits vs_max_outstanding_mads "
        "n2n_key_lease_period n2n_key_protect_bit n2n_max_outstanding_mads "
        "tenants_policy_file router_policy_file topo_config_file "
        "fast_recovery_conf_file enhanced_qos_vport0_unlimit_default_rl hm_ca_reboot_action "
        "hm_sw_reboot_action hm_num_reboots hm_reboots_period_secs hm_ca_unresponsive_action "
        "hm_sw_unresponsive_action hm_num_no_resp_sweeps hm_num_no_resp_sweeps_window "
        "hm_ca_noisy_action hm_sw_noisy_action hm_num_traps hm_num_traps_period_secs "
        "hm_ca_seterr_action hm_sw_seterr_action hm_num_set_err_sweeps "
        "hm_num_set_err_sweeps_window hm_ca_flapping_action hm_sw_flapping_action "
        "hm_num_flapping_sweeps hm_num_flapping_sweeps_window hm_ca_illegal_action "
        "hm_sw_illegal_action hm_num_illegal hm_ca_manual_action hm_sw_manual_action "
        "mlnx_enhanced_link_enable "
        "virt_dump_file rtr_pr_flow_label rtr_pr_tclass rtr_pr_sl "
        "rtr_pr_mtu rtr_pr_rate rtr_selection_function rtr_selection_seed "
        "rtr_selection_algo_parameters subnet_lst_file sa_db_dump_file enable_ar_by_device_cap "
        "ar_mode ar_tree_asymmetric_flow adv_routing_engine ar_transport_mask dump_ar "
        "cache_ar_group_id port_ame_bit_change_action pfrn_sl pfrn_mask_clear_timeout "
        "pfrn_mask_force_clear_timeout hbf_hash_type hbf_seed_type hbf_seed hbf_hash_fields "
        "hbf_weights"},

    Family{kNotSupported, "weft's routes are static: it has no adaptive routing.",
           "ar_sl_mask hbf_sl_mask adaptive_timeout_sl_mask", Feature::adaptive_routing},
    Family{kNotSupported, "Only weft itself routes around a failed link.",
           "shield_mode fast_recovery_enabled", Feature::fast_recovery},
    Family{kNotSupported, "weft sets no rate limits for virtual ports.", "enhanced_qos_policy_file",
           Feature::virtual_port_rates},
    Family{kNotSupported, "weft does not set up SHARP.", "sharp_enabled=0|1", Feature::sharp},
    Family{kNotSupported, "weft does not set up congestion control.",
           "congestion_control mlnx_congestion_control=0|1", Feature::congestion_control},
    Family{kNotSupported, "weft gives no paths to other subnets.", "lids_per_rtr rtr_aguid_enable",
           Feature::routers},
    // No sign of routers: OpenSM names this file in every opensm.conf that it writes.
    Family{kNotSupported, "weft gives no paths to other subnets.", "prefix_routes_file"},
    Family{kNotSupported, "weft chooses routes and multicast roots by itself.",
           "hop_weights_file avoid_throttled_links pgrp_policy_file topo_policy_file "
           "rch_policy_file held_back_sw_file offsweep_balancing_enabled mc_primary_root_guid "
           "mc_secondary_root_guid mc_roots_file"},
    Family{kNotSupported, "weft avoids unstable links by its own rules, and disables no port.",
           "babbling_port_policy hm_unhealthy_ports_checks hm_ports_health_policy_file"},
    Family{kNotSupported, "weft keeps the LID of each port and the index of each P_Key.",
           "reassign_lids keep_pkey_indexes=TRUE master_sm_lid lmc_esp0"},
    Family{kNotSupported, "weft uses one port, and follows the election.",
           "ignore_other_sm enable_sm_port_failover standalone=1"},
    Family{kNotSupported, "weft leaves this setting of a device as it finds it.",
           "force_link_speed_ext2=0|7 mepi_enabled_speeds=0|1 "
           "support_mlnx_enhanced_link device_configuration_file suppress_mc_pkey_traps "
           "additional_gi_supporting_devices additional_mepi_force_devices "
           "disable_default_gi_support enable_quirks enable_vl_packing"},
    Family{kNotSupported, "A link gets the largest MTU of its ends, and lanes up to max_op_vls.",
           "max_neighbor_mtu max_op_vls_ca max_op_vls_sw max_op_vls_rtr"},
    Family{kNotSupported, "weft resets no running link to change a setting.",
           "allow_sm_port_reset port_speed_change_action=no_reset "
           "port_ext_speed_change_action=no_reset port_ext_speed2_change_action=no_reset "
           "port_mepi_speed_change_action=no_reset port_mtu_change_action=no_reset "
           "port_vl_change_action=no_reset"},
    Family{kNotSupported, "weft asks hosts to register again whenever they must.",
           "no_clients_rereg client_rereg_mode rereg_on_guid_migr sa_db_file sa_db_dump"},
    Family{kNotSupported, "weft's subnet administrator has no such setting.",
           "disable_multicast ipoib_mcgroup_creation_validation=TRUE mcgroup_join_validation=TRUE "
           "default_mcg_mtu default_mcg_rate "
           "override_create_mcg_sl=255 consolidate_ipv4_mask=0xFFFFFFFF reports=1 "
           "drop_event_subscriptions drop_subscr_on_report_fail sm_assigned_guid "
           "sm_assign_guid_func aguid_inout_notice aguid_default_hop_limit=0|1"},
    Family{kNotSupported, "weft has no console, plug-ins or reports of that kind.",
           "console plugin_name event_plugin_name activity_report_subjects "
           "enable_subnet_lst"},
    Family{kNotSupported, "Only the flag -B puts weft in the background.", "daemon"},
    Family{kNotSupported, "weft neither trims nor decorates its log; rotate it with logrotate.",
           "log_max_size log_prefix accum_log_file=TRUE"},
};

}  // namespace

bool OtherOption::is_harmless(std::string_view value) const {
  const std::optional<std::uint64_t> number = parse_number(value);
  const auto matches = [&](std::string_view other) {
    return number ? number == parse_number(other) : equal_ignoring_case(value, other);
  };
  return value.empty() ||
         std::ranges::any_of(split(harmless.empty() ? "0|FALSE|off|none" : harmless, '|'), matches);
}

std::span<const OtherOption> other_options() {
  static const std::vector<OtherOption> kAll = [] {
    std::vector<OtherOption> all;
    for (const Family& family : kFamilies) {
      for (const std::string_view member : split(family.members, ' ')) {
        const auto [name, harmless] = halve(member, '=');
        all.push_back({name, harmless.value_or(""), family.treatment, family.reason, family.lost});
      }
    }
    return all;
  }();
  return kAll;
}

}  // namespace weft::policy
