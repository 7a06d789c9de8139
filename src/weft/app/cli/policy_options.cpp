#include "weft/app/cli/policy_options.hpp"

#include "weft/app/cli/commands.hpp"
#include "weft/base/text.hpp"

namespace weft::app {

void add_policy_file_options(CLI::App& command, PolicyFlags& flags, const std::string& names) {
  const auto file = [&](const std::string& name, std::string& path, const std::string& help) {
    command.add_option(name, path, help)->type_name("FILE")->check(refuse_empty_value);
  };
  file(names, flags.option_file, "Options (default: /etc/opensm/opensm.conf)");
  file("-P,--Pconfig", flags.partition_file, "Partitions (default: /etc/opensm/partitions.conf)");
  command.add_flag("-Q,--qos", flags.qos, "Turn QoS on");
  file("-Y,--qos_policy_file", flags.qos_file, "QoS rules (default: /etc/opensm/qos-policy.conf)");
}

void add_subnet_options(CLI::App& command, PolicyFlags& flags) {
  command.add_option("-l,--lmc", flags.lmc, "Give each host port 2^N LIDs (default: 0)")
      ->type_name("N")
      ->check(CLI::Range(0, 7).description(""));
  command
      .add_option("--lanes", flags.lanes, "Shorten routes with up to N virtual lanes (default: 1)")
      ->type_name("N")
      ->check(CLI::Range(1, 15).description(""));
  const auto set_prefix = [&flags](const std::string& text) {
    // OpenSM reads this flag as hexadecimal, with or without 0x.
    const auto prefix = parse_number(text.starts_with("0x") ? text : "0x" + text);
    if (!prefix || *prefix == 0 || *prefix >> 56U == 0xFF) {
      throw CLI::ValidationError("--subnet_prefix", "write it like 0xfe80000000000000");
    }
    flags.subnet_prefix = prefix;
  };
  command
      .add_option_function<std::string>("--subnet_prefix", set_prefix,
                                        "The top half of every GID (default: 0xfe80000000000000)")
      ->type_name("HEX");
  command.add_option("-U,--lfts_file", flags.lfts_file, "The tables for -R file")
      ->type_name("FILE");
  command.add_option("--maxsmps", flags.max_smps, "The most SMPs in flight")->type_name("N");
}

}  // namespace weft::app
