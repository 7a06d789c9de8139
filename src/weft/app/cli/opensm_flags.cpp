#include "weft/app/cli/opensm_flags.hpp"

#include <array>
#include <string_view>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"

namespace weft::app {
namespace {

/// How a flag gives the value of its option. The first three take an argument.
enum class Argument : std::uint8_t {
  as_given,
  hexadecimal,  // with or without 0x
  debug_mode,
  means_true,
  means_false,
  next_level,
  all_levels,
};

constexpr Argument kValue = Argument::as_given;
constexpr Argument kHex = Argument::hexadecimal;
constexpr Argument kTrue = Argument::means_true;

struct OpensmFlag {
  std::string_view names;
  std::string_view option;
  Argument argument;
  std::string_view type;
  std::string_view help;  // without it, the help does not list the flag

  bool takes_argument() const { return argument <= Argument::debug_mode; }
};

constexpr std::array kOpensmFlags{
    OpensmFlag{"-P,--Pconfig", "partition_config_file", kValue, "FILE",
               "Partitions (default: /etc/opensm/partitions.conf)"},
    OpensmFlag{"-Z,--part_enforce", "part_enforce", kValue, "WAYS",
               "Where switches check P_Keys: both, in, out or off"},
    OpensmFlag{"-W,--allow_both_pkeys", "allow_both_pkeys", kTrue, "",
               "Let a port be both a full and a limited member"},
    OpensmFlag{"-Q,--qos", "qos", kTrue, "", "Turn QoS on"},
    OpensmFlag{"-Y,--qos_policy_file", "qos_policy_file", kValue, "FILE",
               "QoS rules (default: /etc/opensm/qos-policy.conf)"},
    OpensmFlag{"-p,--priority", "sm_priority", kValue, "N",
               "0 to 15; the highest is master (default: 0)"},
    OpensmFlag{"-s,--sweep", "sweep_interval", kValue, "SECONDS",
               "Between light sweeps; 0 for none (default: 10)"},
    OpensmFlag{"-R,--routing_engine", "routing_engine", kValue, "NAME",
               "\"file\" loads -U; OpenSM's other names select weft's routing"},
    OpensmFlag{"-U,--lfts_file", "lfts_file", kValue, "FILE", "The tables for -R file"},
    OpensmFlag{"-l,--lmc", "lmc", kValue, "N", "Give each host port 2^N LIDs (default: 0)"},
    OpensmFlag{"--subnet_prefix", "subnet_prefix", kHex, "HEX",
               "The top half of every GID (default: 0xfe80000000000000)"},
    OpensmFlag{"-n,--maxsmps", "max_wire_smps", kValue, "N", "The most SMPs in flight"},
    OpensmFlag{"-t,--timeout", "transaction_timeout", kValue, "MS",
               "How long to wait for the answer to an SMP"},
    OpensmFlag{"--retries", "transaction_retries", kValue, "N", "How often to repeat an SMP"},
    OpensmFlag{"-g,--guid", "guid", kHex},
    OpensmFlag{"-f,--log_file", "log_file", kValue},
    OpensmFlag{"-k,--smkey", "sm_key", kHex},
    OpensmFlag{"--sm_sl", "sm_sl", kValue},
    OpensmFlag{"-N,--no_part_enforce", "no_partition_enforcement", kTrue},
    OpensmFlag{"-D,--D", "log_flags", kValue},
    OpensmFlag{"-V,--V", "log_flags", Argument::all_levels},
    OpensmFlag{"-v,--verbose", "log_flags", Argument::next_level},
    OpensmFlag{"-d,--debug", "debug", Argument::debug_mode},
    OpensmFlag{"--dump_files_dir", "dump_files_dir", kValue},
    OpensmFlag{"-L,--log_limit", "log_max_size", kValue},
    OpensmFlag{"-e,--erase_log_file", "accum_log_file", Argument::means_false},
    OpensmFlag{"--log_prefix", "log_prefix", kValue},
    OpensmFlag{"-y,--stay_on_fatal", "exit_on_fatal", Argument::means_false},
    OpensmFlag{"-r,--reassign_lids", "reassign_lids", kTrue},
    OpensmFlag{"-x,--honor_guid2lid", "honor_guid2lid_file", kTrue},
    OpensmFlag{"-I,--inactive", "sm_inactive", kTrue},
    OpensmFlag{"-q,--console", "console", kValue},
    OpensmFlag{"-C,--console-port", "console_port", kValue},
    OpensmFlag{"-S,--sadb_file", "sa_db_file", kValue},
    OpensmFlag{"-A,--ucast_cache", "use_ucast_cache", kTrue},
    OpensmFlag{"-z,--connect_roots", "connect_roots", kTrue},
    OpensmFlag{"-M,--lid_matrix_file", "lid_matrix_dump_file", kValue},
    OpensmFlag{"-a,--root_guid_file", "root_guid_file", kValue},
    OpensmFlag{"-u,--cn_guid_file", "cn_guid_file", kValue},
    OpensmFlag{"-G,--io_guid_file", "io_guid_file", kValue},
    OpensmFlag{"-m,--ids_guid_file", "ids_guid_file", kValue},
    OpensmFlag{"-X,--guid_routing_order_file", "guid_routing_order_file", kValue},
    OpensmFlag{"--guid_routing_order_no_scatter", "guid_routing_order_no_scatter", kTrue},
    OpensmFlag{"-H,--max_reverse_hops", "max_reverse_hops", kValue},
    OpensmFlag{"-i,--ignore_guids", "port_prof_ignore_file", kValue},
    OpensmFlag{"-w,--hop_weights_file", "hop_weights_file", kValue},
    OpensmFlag{"-O,--port_search_ordering_file,--dimn_ports_file", "port_search_ordering_file",
               kValue},
    OpensmFlag{"--port-shifting", "port_shifting", kTrue},
    OpensmFlag{"--scatter-ports", "scatter_ports", kValue},
    OpensmFlag{"--do_mesh_analysis", "do_mesh_analysis", kTrue},
    OpensmFlag{"--lash_start_vl", "lash_start_vl", kValue},
    OpensmFlag{"--nue_max_num_vls", "nue_max_num_vls", kValue},
    OpensmFlag{"--torus_config", "torus_config", kValue},
    OpensmFlag{"--congestion_control", "congestion_control", kTrue},
    OpensmFlag{"--cc_key", "cc_key", kValue},
    OpensmFlag{"--perfmgr", "perfmgr", kTrue},
    OpensmFlag{"--perfmgr_sweep_time_s", "perfmgr_sweep_time_s", kValue},
    OpensmFlag{"--prefix_routes_file", "prefix_routes_file", kValue},
    OpensmFlag{"--consolidate_ipv6_snm_req", "consolidate_ipv6_snm_req", kTrue},
};

/// What -d0 to -d3 turn on.
constexpr std::array<std::string_view, 4> kDebugOptions{"ignore_other_sm", "single_thread",
                                                        "force_log_flush", "disable_multicast"};

policy::OptionOverride override_for(const OpensmFlag& flag, const std::string& text) {
  policy::OptionOverride result{std::string(flag.names.substr(0, flag.names.find(','))),
                                std::string(flag.option), text};
  switch (flag.argument) {
    case Argument::as_given: break;
    case Argument::hexadecimal: result.value = Scanner(text).sees("0x") ? text : "0x" + text; break;
    case Argument::means_true: result.value = "TRUE"; break;
    case Argument::means_false: result.value = "FALSE"; break;
    case Argument::next_level: result.value.reset(); break;
    case Argument::all_levels: result.value = "0xff"; break;
    case Argument::debug_mode:
      if (const auto mode = parse_number(text); mode && *mode < kDebugOptions.size())
        result = {result.flag + text, std::string(kDebugOptions[*mode]), "TRUE"};
  }
  return result;
}

/// OpenSM also takes long flags after one dash. Here, -inactive would pass for "-i nactive".
void refuse_single_dash(const CLI::App& command, const OpensmFlag& flag, const std::string& text) {
  if (!flag.takes_argument() || flag.names.starts_with("--")) return;
  const std::string name = fmt::format("--{}{}", flag.names[1], text.substr(0, text.find('=')));
  if (text.starts_with('=') || command.get_option_no_throw(name) == nullptr) return;
  throw CLI::ValidationError(name.substr(1), "write it with two dashes");
}

void add_opensm_flag(CLI::App& command, const OpensmFlag& flag, PolicyFlags& flags) {
  const auto take = [&command, &flag, &flags](const std::string& text) {
    refuse_single_dash(command, flag, text);
    flags.overrides.push_back(override_for(flag, text));
    if (flag.option == "routing_engine") flags.routing_engine = text;
  };
  const std::string names(flag.names);
  const std::string help(flag.help);
  CLI::Option* option = flag.takes_argument()
                            ? command.add_option_function<std::string>(names, take, help)
                                  ->type_name(std::string(flag.type))
                                  ->check(refuse_empty_value)
                            : command.add_flag_callback(names, [take] { take({}); }, help);
  // As in OpenSM, a flag may be repeated, and the later of two wins.
  option->trigger_on_parse();
  if (help.empty()) option->group("");
}

}  // namespace

void add_opensm_flags(CLI::App& command, PolicyFlags& flags) {
  for (const OpensmFlag& flag : kOpensmFlags) {
    const std::string long_name(flag.names.substr(flag.names.find("--")));
    if (command.get_option_no_throw(long_name) == nullptr) add_opensm_flag(command, flag, flags);
  }
}

}  // namespace weft::app
