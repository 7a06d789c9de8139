// The readers of opensm.conf, partitions.conf, qos-policy.conf and the GUID files. Lines "%%"
// divide them. Whatever loads must hold on a small fabric what callers rely on.
//
// Uses: policy

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "input.hpp"
#include "weft/fabric/load.hpp"
#include "weft/policy/guid_files.hpp"
#include "weft/policy/key_table.hpp"
#include "weft/policy/node_names.hpp"
#include "weft/policy/port_policy.hpp"

namespace {

using namespace weft;
using fabric::PortRef;
using fuzz::require;

/// Each unknown option costs a search among hundreds of names. Without a limit, the fuzzer spends
/// its time on QoS files that have lost the "%%" above them.
constexpr std::size_t kMostOptionLines = 12;

std::string_view first_lines(std::string_view text, std::size_t count) {
  std::size_t end = 0;
  for (; count > 0 && end < text.size(); --count)
    end = std::min(text.find_first_of("\r\n", end), text.size()) + 1;
  return text.substr(0, end);
}

void require_inert(std::string_view message) {
  require(std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }),
          "messages are inert");
}

template <class T>
bool loads(const Result<T>& result) {
  if (result) return true;
  require(result.error().message.starts_with("file:"), "an error names the file and the line");
  require_inert(result.error().message);
  return false;
}

void check_paths(const policy::PortPolicy& ports, PortRef from, PortRef to) {
  require(ports.may_see(from, to) == ports.may_see(to, from), "sight is mutual");
  const std::array<policy::PathQuery, 2> queries{
      {{from, to}, {from, to, ports.p_keys(to).front(), 0x106'0CBC, 7, 1}}};
  for (const policy::PathQuery& query : queries) {
    const auto terms = ports.path(query);
    if (!terms) continue;
    require(ports.share(from, to, terms->p_key), "a path stays within a shared partition");
    require(terms->sl <= 15, "a path has a valid SL");
    require_inert(terms->rule);
  }
}

void check_on_fabric(policy::Policy policy) {
  static const fabric::Topology kFabric = fabric::load_fabric("fat-tree:radix=4,leaves=2").value();
  const PortRef manager = fabric::first_host_port(kFabric);
  const policy::PortPolicy ports(std::make_shared<policy::Policy>(std::move(policy)), kFabric,
                                 manager);
  for (const PortRef port : kFabric.endports()) {
    require(ports.share(port, manager, kDefaultPartition), "every port can reach the manager");
    const std::array at_power_on{as_full_member(kDefaultPartition)};
    const auto change =
        policy::change_key_table(at_power_on, ports.p_keys(port), ports.first_p_key(port), 4);
    require(policy::allows(change.wanted, kDefaultPartition), "the default partition always fits");
    for (const PKey key : change.wanted) {
      require(!key || policy::allows(ports.p_keys(port), key), "a table holds nothing more");
    }
    for (const PortRef other : kFabric.endports()) check_paths(ports, port, other);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string_view rest(reinterpret_cast<const char*>(data), size);
  const auto next_text = [&rest] {
    const std::string_view text = rest.substr(0, rest.find("%%"));
    rest.remove_prefix(std::min(rest.size(), text.size() + 2));
    return text;
  };
  const auto next_file = [&] { return LineReader("file", next_text()); };
  std::array files{LineReader("file", first_lines(next_text(), kMostOptionLines)),
                   next_file(),
                   next_file(),
                   next_file(),
                   next_file(),
                   next_file()};
  policy::Policy policy;
  std::vector<std::string> remarks;

  if (const auto file = policy::read_options(files[0]); loads(file)) {
    policy.options = file->options;
    for (const std::string& loss : describe(file->losses)) require_inert(loss);
    for (const policy::OptionVerdict& verdict : file->verdicts) {
      require_inert(verdict.name + verdict.reason);
    }
  }
  const auto partitions = policy::read_partitions(
      files[1], {policy.options.qos, policy.options.allow_both_pkeys}, remarks);
  if (loads(partitions) && *partitions) policy.partitions = **partitions;
  const auto rules = policy::read_qos_rules(files[2], policy.partitions, remarks);
  if (loads(rules)) policy.qos = *rules;
  check_on_fabric(std::move(policy));

  loads(policy::read_guid_to_lid(files[3]));
  loads(policy::read_guid_to_m_key(files[4]));
  loads(policy::read_node_names(files[5], remarks));
  for (const std::string& remark : remarks) require_inert(remark);
  return 0;
}
