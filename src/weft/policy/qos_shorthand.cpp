#include "weft/policy/qos_shorthand.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "weft/base/suggestion.hpp"

namespace weft::policy {
namespace {

using Range = NumberSet::Range;

/// A protocol over IP ports, which are the low 16 bits of its service IDs.
struct PortProtocol {
  std::string_view name;
  std::uint64_t first_service_id;
  Range usual_ports;
};

constexpr std::array kPortProtocols{PortProtocol{"sdp", 0x1'0000, {0, 0xFFFF}},
                                    PortProtocol{"rds", 0x106'0000, {0x48CA, 0x48CA}},
                                    PortProtocol{"iser", 0x106'0000, {3260, 3260}}};

Result<void> read_ports(Shorthand& rule, const PortProtocol& protocol, Scanner condition) {
  std::vector<Range> ranges;
  if (condition.at_end()) {
    ranges = {protocol.usual_ports};
  } else if (!condition.take("port-num")) {
    return fail("{} takes port-num, and not {}.", protocol.name, quoted(condition.rest()));
  } else if (auto done = read_ranges(ranges, condition.rest(), "port-num", {0, 0xFFFF}); !done) {
    return done;
  }
  for (Range& range : ranges) {
    range = {range.first + protocol.first_service_id, range.last + protocol.first_service_id};
  }
  rule.service_ids = NumberSet(std::move(ranges));
  return {};
}

Result<void> read_condition(Shorthand& rule, Scanner condition) {
  const bool any = rule.protocol == "any";
  std::vector<Range> ranges;
  const auto into = [&](NumberSet& set) { return [&] { set = NumberSet(std::move(ranges)); }; };

  if (rule.protocol == "ipoib" && condition.at_end()) {
    ranges.push_back({kDefaultPartition.value, kDefaultPartition.value});
    into(rule.partitions)();
    return {};
  }
  if ((any || rule.protocol == "ipoib") && condition.take("pkey")) {
    return read_partition_ranges(ranges, condition.rest()).map(into(rule.partitions));
  }
  if (any && condition.take("service-id")) {
    return read_ranges(ranges, condition.rest(), "service-id", {}).map(into(rule.service_ids));
  }
  const std::string written = quoted(condition.rest());
  rule.of_source = any && condition.take("source-");
  rule.of_destination = rule.protocol != "ipoib" && condition.take("target-");
  if ((rule.of_source || rule.of_destination) && condition.take("port-guid")) {
    return read_ranges(ranges, condition.rest(), "a port GUID", {}).map(into(rule.guids));
  }
  const std::string_view others = rule.protocol == "srp" ? "target-port-guid" : "pkey";
  return fail("{} takes {}, and not {}.", rule.protocol,
              any ? "pkey, service-id, or source-, target- or source-target-port-guid" : others,
              written);
}

}  // namespace

Result<Shorthand> read_shorthand(std::string_view text, std::size_t line) {
  constexpr std::array<std::string_view, 7> kProtocols{"default", "any", "ipoib", "srp",
                                                       "sdp",     "rds", "iser"};
  const auto [match, sl] = halve(text, ':');
  if (!sl) return fail("expected \"protocol : SL\" or end-qos-ulps, and not {}.", quoted(text));
  const auto [protocol, condition] = halve(match, ',');
  Shorthand rule{.line = line, .protocol = lower_case(protocol)};
  if (std::ranges::find(kProtocols, rule.protocol) == kProtocols.end()) {
    return fail("{} is not a protocol of qos-ulps.{}", quoted(protocol),
                did_you_mean(protocol, kProtocols));
  }
  if (const auto done = read_into(rule.sl, *sl, "an SL", kServiceLevels); !done) return fail(done);

  rule.is_default = rule.protocol == "default";
  if (rule.is_default && condition) return fail("default takes no condition.");
  if (rule.is_default) return rule;
  const Scanner scanner(condition.value_or(""));
  const auto* over_ports = std::ranges::find(kPortProtocols, rule.protocol, &PortProtocol::name);
  const auto done = over_ports != kPortProtocols.end() ? read_ports(rule, *over_ports, scanner)
                                                       : read_condition(rule, scanner);
  if (!done) return fail(done);
  return rule;
}

Result<void> read_ranges(std::vector<Range>& ranges, std::string_view list, std::string_view what,
                         Bounds bounds) {
  const std::vector<std::string_view> items = split(list, ',');
  if (items.empty()) return fail("{} needs a value.", what);
  for (const std::string_view item : items) {
    const auto [from, to] = halve(item, '-');
    const auto first = read_number(from, what, bounds);
    if (!first) return fail(first);
    const auto last = read_number(to.value_or(from), what, bounds);
    if (!last) return fail(last);
    ranges.push_back({std::min(*first, *last), std::max(*first, *last)});
  }
  return {};
}

Result<void> read_partition_ranges(std::vector<Range>& ranges, std::string_view list) {
  constexpr std::uint64_t kLast = kDefaultPartition.value;
  std::vector<Range> keys;
  if (auto done = read_ranges(keys, list, "pkey", {0, 0xFFFF}); !done) return done;
  for (const auto [first, last] : keys) {
    if (first <= kLast) ranges.push_back({first, std::min(last, kLast)});
    if (last > kLast) ranges.push_back({first > kLast ? first & kLast : 0, last & kLast});
  }
  return {};
}

}  // namespace weft::policy
