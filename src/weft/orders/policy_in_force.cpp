#include "weft/orders/policy_in_force.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/policy/grant_index.hpp"
#include "weft/policy/option_table.hpp"
#include "weft/state/digest.hpp"
#include "weft/state/packing.hpp"

namespace weft::policy {

// The order of these fields is part of the state format.
static auto fields_of(Partition& x) { return std::tie(x.key, x.name, x.sl); }
static auto fields_of(Grant& x) {
  return std::tie(x.partition, x.ports, x.membership, x.at_index_0, x.guid);
}
static auto fields_of(StandingGroup& x) {
  return std::tie(x.mgid, x.p_key, x.q_key, x.flow_label, x.mtu, x.rate, x.sl, x.traffic_class);
}
static auto fields_of(Partitions& x) {
  return std::tie(x.partitions, x.grants, x.groups, x.is_assumed);
}
static auto fields_of(NumberSet::Range& x) { return std::tie(x.first, x.last); }
static auto fields_of(PortGroup& x) {
  return std::tie(x.name, x.guids, x.partitions, x.port_names, x.kinds);
}
static auto fields_of(QosLevel& x) {
  return std::tie(x.name, x.sl, x.mtu_limit, x.rate_limit, x.packet_life, x.partitions);
}
static auto fields_of(QosRule& x) {
  return std::tie(x.name, x.sources, x.destinations, x.either_end, x.partitions, x.service_ids,
                  x.qos_classes, x.level);
}
static auto fields_of(QosRules& x) { return std::tie(x.groups, x.levels, x.rules); }

}  // namespace weft::policy

namespace weft::orders {
namespace {

constexpr std::size_t kMostProofs = 16;
constexpr std::uint8_t kLastSl = 15;

struct StoredPolicy {
  std::uint64_t generation = 0;
  std::uint64_t edited = 0;
  std::vector<std::string> proofs;
  std::string options;  // as lines of opensm.conf
  policy::Partitions partitions;
  policy::QosRules qos;
};

auto fields_of(StoredPolicy& x) {
  return std::tie(x.generation, x.edited, x.proofs, x.options, x.partitions, x.qos);
}

/// Only those that are not at their defaults, so that a release with more options agrees.
std::string text_of_shared(const policy::Options& options) {
  const policy::Options defaults;
  const policy::Options shared = with_own_options(options, defaults);
  std::string text;
  for (const policy::OptionSection& section : policy::option_table()) {
    for (const policy::OptionRow& row : section.rows) {
      const std::string value = row.print(shared);
      if (!value.empty() && value != row.print(defaults))
        text += fmt::format("{} {}\n", row.name, value);
    }
  }
  return text;
}

bool is_inert(const std::string& name) { return printable(name) == name; }

bool is_sound(const policy::Partitions& all) {
  const auto is_sound_partition = [](const policy::Partition& each) {
    return each.key && !is_full_member(each.key) && each.sl <= kLastSl && is_inert(each.name);
  };
  const auto is_sound_grant = [&](const policy::Grant& grant) {
    return grant.ports <= policy::Ports::virtual_ports &&
           grant.membership < policy::Membership::none && !is_full_member(grant.partition) &&
           all.find(grant.partition) != nullptr;
  };
  const auto is_sound_group = [&](const policy::StandingGroup& group) {
    return group.mgid.prefix >> 56U == 0xFF && all.find(group.p_key) != nullptr &&
           is_valid(group.mtu) && mbps_of(wire::Rate{group.rate}) != 0 && group.sl <= kLastSl;
  };
  return std::ranges::adjacent_find(all.partitions, std::greater_equal(),
                                    &policy::Partition::key) == all.partitions.end() &&
         all.find(kDefaultPartition) != nullptr &&
         std::ranges::all_of(all.partitions, is_sound_partition) &&
         std::ranges::all_of(all.grants, is_sound_grant) &&
         std::ranges::all_of(all.groups, is_sound_group);
}

bool is_sound(const policy::QosRules& qos) {
  const auto is_group = [&](std::size_t index) { return index < qos.groups.size(); };
  const auto is_sound_rule = [&](const policy::QosRule& rule) {
    return rule.level < qos.levels.size() && std::ranges::all_of(rule.sources, is_group) &&
           std::ranges::all_of(rule.destinations, is_group) &&
           std::ranges::none_of(rule.name, [](unsigned char c) { return c < ' '; });
  };
  const auto is_sound_level = [](const policy::QosLevel& level) {
    return level.sl.value_or(0) <= kLastSl && (!level.mtu_limit || is_valid(*level.mtu_limit)) &&
           (!level.rate_limit || mbps_of(wire::Rate{*level.rate_limit}) != 0);
  };
  return std::ranges::all_of(qos.rules, is_sound_rule) &&
         std::ranges::all_of(qos.levels, is_sound_level);
}

}  // namespace

policy::Options with_own_options(policy::Options shared, const policy::Options& own) {
  static_cast<policy::StartOptions&>(shared) = own;
  shared.partition_config_file = own.partition_config_file;
  shared.qos_policy_file = own.qos_policy_file;
  return shared;
}

Edition Edition::of(std::shared_ptr<const policy::Policy> policy, std::uint64_t edited) {
  // A rule is named by its file, which may be elsewhere on each manager.
  policy::QosRules qos = policy->qos;
  for (policy::QosRule& rule : qos.rules) rule.name.clear();
  const std::string partitions = state::pack(policy->partitions);
  const std::vector<policy::Grant>& grants = policy->partitions.grants;
  const bool is_common_knowledge =
      policy::GrantIndex(grants).is_open() ||
      std::ranges::count(grants, policy::Ports::one, &policy::Grant::ports) == 0;
  std::string checksum =
      state::digest_of(state::pack(text_of_shared(policy->options), partitions, qos));
  return {std::move(policy), std::move(checksum),
          is_common_knowledge ? "" : state::digest_of(partitions), edited};
}

std::uint32_t Edition::short_checksum() const {
  std::string_view bytes = checksum;
  return state::take_number(bytes) >> 32U;
}

PolicyInForce PolicyInForce::after(const PolicyInForce* before, Edition files) {
  PolicyInForce next{std::move(files), before != nullptr ? before->generation + 1 : 1};
  next.proofs =
      before != nullptr ? before->proofs : std::vector{state::random_bytes(state::kDigestBytes)};
  std::erase(next.proofs, next.proof);
  if (!next.proof.empty()) next.proofs.insert(next.proofs.begin() + 1, next.proof);
  next.proofs.resize(std::min(next.proofs.size(), kMostProofs));
  return next;
}

std::string PolicyInForce::pack() const {
  return state::pack(StoredPolicy{generation, edited, proofs, text_of_shared(policy->options),
                                  policy->partitions, policy->qos});
}

std::optional<PolicyInForce> PolicyInForce::unpack(std::string_view bytes) {
  auto stored = state::unpack<StoredPolicy>(bytes);
  const auto is_proof = [](const std::string& each) { return each.size() == state::kDigestBytes; };
  if (!stored || stored->proofs.empty() || stored->proofs.size() > kMostProofs ||
      !std::ranges::all_of(stored->proofs, is_proof) || !is_sound(stored->partitions) ||
      !is_sound(stored->qos))
    return std::nullopt;
  LineReader lines("the policy in force", stored->options);
  const auto read = policy::read_options(lines);
  if (!read) return std::nullopt;
  auto policy = std::make_shared<const policy::Policy>(policy::Policy{
      with_own_options(read->options, {}), std::move(stored->partitions), std::move(stored->qos)});
  return PolicyInForce{Edition::of(std::move(policy), stored->edited), stored->generation,
                       std::move(stored->proofs)};
}

}  // namespace weft::orders
