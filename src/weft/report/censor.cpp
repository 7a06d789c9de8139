#include "weft/report/censor.hpp"

#include <algorithm>
#include <array>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"

namespace weft::report {
namespace {

// Locally administered, and far enough apart for the simulator to number ports in between.
constexpr std::uint64_t kFirstStandIn = 0x0200'0000'0000'0100;
constexpr std::uint64_t kStandInStep = 0x100;

constexpr std::uint64_t kLargestPlainNumber = 0xFFFF'FFFF;
constexpr std::size_t kShortestBareGuid = 9;
constexpr std::size_t kLongestName = 256;
constexpr std::size_t kLongestAddress = 46;
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";
constexpr std::string_view kBlankedKey = "[key]";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
bool is_of_word(char c) { return is_digit(c) || is_letter(c) || c == '_'; }

std::string_view first_word(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_of_word) - text.begin());
}

std::string_view leading(std::string_view text, std::string_view allowed) {
  return text.substr(0, text.find_first_not_of(allowed));
}

std::optional<std::uint64_t> as_hexadecimal(std::string_view word) {
  Scanner scanner(word);
  const auto number = scanner.hexadecimal();
  return scanner.at_end() ? number : std::nullopt;
}

/// M_Key, sm_key, "SA key" and their like. A P_Key or a Q_Key is no secret.
bool speaks_of_secret(std::string_view word) {
  std::string plain;
  for (const char c : word) {
    if (c != '_') plain += to_lower(c);
  }
  const std::size_t at = plain.find("key");
  return at != std::string::npos && (at == 0 || (plain[at - 1] != 'p' && plain[at - 1] != 'q'));
}

/// OpenSM takes its SM_Key after -k, and the stock tools an M_Key after -y.
bool starts_with_key_flag(std::string_view text) {
  return text.starts_with("-k ") || text.starts_with("-y ");
}

/// "gpu17" may be a host that has left. "4xEDR", "200ms" and "VL15Dropped" are not.
bool looks_like_name(std::string_view word) {
  constexpr std::array<std::string_view, 6> kTerms{"VL", "SL", "FDR10", "IPv", "QP", "mlx"};
  return is_letter(word.front()) && word.find_first_of(kDigits) != std::string_view::npos &&
         std::ranges::none_of(kTerms, [&](auto term) { return word.starts_with(term); });
}

}  // namespace

Censor::Censor(const Topology& topology, std::set<Secret> m_keys, bool keeps_names)
    : m_keys_(std::move(m_keys)), keeps_names_(keeps_names) {
  for (const fabric::Node& node : topology.nodes())
    fabric_guids_.insert({node.guid, node.system_guid});
  for (const PortRef endport : topology.endports())
    fabric_guids_.insert(topology.port(endport).guid);
  fabric_guids_.erase(Guid());
  for (const Guid guid : fabric_guids_) {
    if (keeps_names) guids_[guid] = guid;
    stand_in(guid);
  }
  censored_ = censor(topology);
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node)
    add_parts_of(topology.node(node).description, censored_.node(node).description);
}

Topology Censor::censor(const Topology& topology) {
  fabric::TopologyBuilder builder;
  for (fabric::Node node : topology.nodes()) {
    node.guid = stand_in(node.guid);
    node.system_guid = stand_in(node.system_guid);
    node.description = stand_in(node.description, node.is_switch() ? "switch" : "host");
    const NodeIndex index = builder.add_node(std::move(node));
    for (const PortRef ref : topology.sockets(index, 0)) {
      builder.port(ref) = topology.port(ref);
      builder.port(ref).guid = stand_in(topology.port(ref).guid);
    }
  }
  return std::move(builder).build();
}

Guid Censor::stand_in(Guid guid) {
  if (!guid) return guid;
  return guids_.try_emplace(guid, kFirstStandIn + kStandInStep * guids_.size()).first->second;
}

std::string Censor::stand_in(std::string_view name, std::string_view kind) {
  if (const auto known = names_.find(name); known != names_.end()) return known->second;
  std::string replacement = keeps_names_ || name.empty()
                                ? std::string(name)
                                : fmt::format("{}-{}", kind, ++stand_ins_of_kind_[kind]);
  add_name(name, replacement);
  return replacement;
}

void Censor::add_name(std::string_view name, std::string_view replacement) {
  if (name.empty() || name.size() > kLongestName) return;
  names_.emplace(name, keeps_names_ ? name : replacement);
  name_lengths_.insert(name.size());
}

/// Of "gpu17.site.org mlx5_0" a log may show "gpu17.site.org" or "gpu17", and of
/// "MF0;core:MQM8700/U1" just "core".
void Censor::add_parts_of(std::string_view name, std::string_view replacement) {
  constexpr std::size_t kShortestPart = 3;
  if (const std::size_t semicolon = name.find(';'); semicolon != std::string_view::npos)
    name.remove_prefix(semicolon + 1);
  for (const char* ends : {" :", " :."}) {
    const std::string_view part = name.substr(0, name.find_first_of(ends));
    if (part.size() >= kShortestPart) add_name(part, replacement);
  }
}

void Censor::learn_name(std::string_view name, Guid node) {
  const auto index = node ? censored_.find(stand_in(node)) : std::nullopt;
  const std::string replacement = index ? censored_.name(*index) : stand_in(name, "name");
  add_name(name, replacement);
  add_parts_of(name, replacement);
}

std::string Censor::text(std::string_view untrusted) {
  std::string censored;
  bool may_be_key = false;
  for (std::string_view rest = untrusted; !rest.empty();) {
    const std::string_view word = first_word(rest);
    std::optional<Swap> swap = swap_name(rest);
    // A node that calls itself "0x7e11" must not bring that key into a report that keeps names.
    if (swap && may_be_key && as_hexadecimal(rest.substr(0, swap->length))) swap.reset();
    if (!swap && !word.empty()) swap = swap_address(rest);
    if (!swap && !word.empty()) swap = {word.size(), swap_word(word, may_be_key)};
    if (!swap) {
      const char c = rest.front();
      swap = {1, std::string(1, c == '\n' || c == '\t' || (c >= ' ' && c <= '~') ? c : '?')};
    }
    may_be_key = rest.front() != '\n' &&
                 (may_be_key || speaks_of_secret(word) || starts_with_key_flag(rest));
    censored += swap->text;
    rest.remove_prefix(swap->length);
  }
  return censored;
}

std::optional<Censor::Swap> Censor::swap_name(std::string_view text) const {
  for (const std::size_t length : name_lengths_) {
    if (length > text.size()) continue;
    if (length < text.size() && is_of_word(text[length - 1]) && is_of_word(text[length])) continue;
    const auto found = names_.find(text.substr(0, length));
    if (found != names_.end()) return Swap{length, found->second};
  }
  return std::nullopt;
}

/// A GID, a GUID as sysfs writes it, or an IPv4 address.
std::optional<Censor::Swap> Censor::swap_address(std::string_view text) {
  if (keeps_names_) return std::nullopt;
  text = text.substr(0, kLongestAddress);
  std::string_view dotted = leading(text, "0123456789.");
  if (dotted.ends_with('.')) dotted.remove_suffix(1);
  if (std::ranges::count(dotted, '.') == 3) return Swap{dotted.size(), stand_in(dotted, "address")};

  std::string_view groups = leading(text, "0123456789abcdefABCDEF:");
  if (groups.ends_with(':')) groups.remove_suffix(1);
  if (const auto gid = parse_gid(groups)) {
    const bool is_plain = gid->guid.value <= kLargestPlainNumber && !guids_.contains(gid->guid);
    return Swap{groups.size(), to_string(is_plain ? *gid : Gid{gid->prefix, stand_in(gid->guid)})};
  }
  if (groups.size() != std::string_view("0002:c903:007b:78b0").size()) return std::nullopt;
  const auto half = parse_gid(fmt::format("::{}", groups));
  if (!half) return std::nullopt;
  return Swap{groups.size(), fmt::format("{}", stand_in(half->guid))};
}

std::string Censor::swap_word(std::string_view word, bool may_be_key) {
  const std::optional<std::uint64_t> hex = as_hexadecimal(word);
  const bool has_prefix = Scanner(word).sees("0x");
  const bool has_digit = word.find_first_of(kDigits) != std::string_view::npos;
  const bool is_long = word.size() >= kShortestBareGuid;
  const bool is_guid = hex && is_long && fabric_guids_.contains(Guid(*hex));
  const bool is_number = parse_number(word) || (leading(word, kHexDigits) == word && is_long);

  // A small M_Key cannot be told from a port's number, except by the words before it.
  const auto is_m_key = [this](std::optional<std::uint64_t> number) {
    return number && *number > kLastUnicastLid.value && m_keys_.contains(Secret(*number));
  };
  if (is_m_key(hex) || is_m_key(parse_number(word)) ||
      (may_be_key && !is_guid && (is_number || (hex && has_digit))))
    return std::string(kBlankedKey);
  // A long number that is no GUID of the fabric may be a key, so it goes even if names are kept.
  if (is_guid || (hex && is_long && (*hex > kLargestPlainNumber || word.size() >= 16)))
    return fmt::format("{}{:016x}", has_prefix ? "0x" : "", stand_in(Guid(*hex)).value);
  if (is_number && word.size() > 16) return std::string(kBlankedKey);
  return !keeps_names_ && looks_like_name(word) ? stand_in(word, "name") : std::string(word);
}

}  // namespace weft::report
