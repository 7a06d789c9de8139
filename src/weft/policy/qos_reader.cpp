#include <tsl/robin_map.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "weft/base/suggestion.hpp"
#include "weft/policy/link_codes.hpp"
#include "weft/policy/qos_rules.hpp"
#include "weft/policy/qos_shorthand.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::policy {
namespace {

/// Each path query may try every rule, and each port group holds a bit for every port.
constexpr std::size_t kMaxOfEachKind = 1024;

constexpr std::array<std::string_view, 5> kSections{"port-groups", "qos-levels", "qos-match-rules",
                                                    "qos-ulps", "qos-setup"};
constexpr std::array<std::string_view, 7> kGroupFields{
    "name", "use", "port-guid", "port-name", "partition", "pkey", "node-type"};
constexpr std::array<std::string_view, 8> kLevelFields{
    "name", "use", "sl", "mtu-limit", "rate-limit", "packet-life", "pkey", "path-bits"};
constexpr std::array<std::string_view, 7> kRuleFields{
    "use", "source", "destination", "pkey", "service-id", "qos-class", "qos-level-name"};

/// One port-group, qos-level or qos-match-rule, as written.
struct Block {
  struct Field {
    std::string name;
    std::string value;
    std::size_t line = 0;
  };
  std::size_t line = 0;
  std::vector<Field> fields;
};

std::string_view unquoted(std::string_view text) {
  const bool has_quotes = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return has_quotes ? text.substr(1, text.size() - 2) : text;
}

/// The first pass: takes the file apart into blocks. Sections may refer to later ones.
struct Outline {
  std::vector<Block> groups;
  std::vector<Block> levels;
  std::vector<Block> rules;
  std::vector<Shorthand> shorthands;
  bool has_sections = false;

  Result<void> read(LineReader& lines, std::vector<std::string>& remarks) {
    auto whole = for_each_line(lines, [&](std::string_view text) -> Result<void> {
      if (!section_.empty()) return read_in_section(text, lines.line_number());
      section_ = lower_case(text);
      section_line_ = lines.line_number();
      has_sections = true;
      if (section_ == "qos-setup") {
        remarks.push_back(at_line(lines,
                                  "qos-setup has no effect, as in OpenSM. Lanes are set by "
                                  "qos_sl2vl and its like in opensm.conf."));
      }
      if (std::ranges::find(kSections, section_) != kSections.end()) return {};
      return fail("expected a section such as qos-levels or qos-ulps, and not {}.{}", quoted(text),
                  did_you_mean(text, kSections));
    });
    if (!whole || section_.empty()) return whole;
    return lines.fail_at(section_line_, "the file ends before end-{}.", section_);
  }

 private:
  Result<void> read_in_section(std::string_view text, std::size_t line) {
    const std::string word = lower_case(text);
    if (!in_block_ && word == "end-" + section_) {
      section_.clear();
      return {};
    }
    if (section_ == "qos-setup") return {};
    if (section_ == "qos-ulps") {
      if (shorthands.size() == kMaxOfEachKind) return too_many();
      return read_shorthand(text, line).map([&](Shorthand s) {
        shorthands.push_back(std::move(s));
      });
    }

    const std::string block = section_.substr(0, section_.size() - 1);
    std::vector<Block>& blocks = block == "port-group"  ? groups
                                 : block == "qos-level" ? levels
                                                        : rules;
    if (!in_block_) {
      if (word != block) {
        return fail("expected {} or end-{}, and not {}.", block, section_, quoted(text));
      }
      if (blocks.size() == kMaxOfEachKind) return too_many();
      blocks.push_back({.line = line});
      in_block_ = true;
      return {};
    }
    const auto [name, value] = halve(text, ':');
    if (value) {
      blocks.back().fields.push_back({lower_case(name), std::string(unquoted(*value)), line});
      return {};
    }
    in_block_ = false;
    if (word == "end-" + block) return {};
    return fail("expected \"field: value\" or end-{}, and not {}.", block, quoted(text));
  }

  tl::unexpected<Error> too_many() const {
    return fail("{} can hold at most {} entries.", section_, kMaxOfEachKind);
  }

  std::string section_;
  std::size_t section_line_ = 0;
  bool in_block_ = false;
};

/// The second pass: gives the blocks their meaning.
class QosBuilder {
 public:
  QosBuilder(const LineReader& lines, const Partitions& partitions,
             std::vector<std::string>& remarks)
      : lines_(lines), remarks_(remarks) {
    for (const Partition& partition : partitions.partitions) {
      partition_of_name_.try_emplace(partition.name, partition.key);
    }
  }

  Result<QosRules> build(Outline outline) && {
    for (const Block& block : outline.groups) {
      if (const auto done = add_group(block); !done) return fail(done);
    }
    for (const Block& block : outline.levels) {
      if (const auto done = add_level(block); !done) return fail(done);
    }
    for (const Block& block : outline.rules) {
      if (const auto done = add_rule(block); !done) return fail(done);
    }
    std::optional<QosRule> fallback;
    for (Shorthand& shorthand : outline.shorthands) {
      QosRule rule = expand(shorthand);
      if (shorthand.is_default) {
        fallback = std::move(rule);
      } else {
        result_.rules.push_back(std::move(rule));
      }
    }
    if (const auto level = level_of_name_.find("default"); level != level_of_name_.end()) {
      fallback = {.name = rule_name(outline.levels[level->second].line, "DEFAULT"),
                  .level = level->second};
    }
    if (!fallback) {
      return lines_.fail(
          "there is no default. Add a qos-level named DEFAULT, or \"default : 0\" "
          "to qos-ulps.");
    }
    result_.rules.push_back(std::move(*fallback));
    return std::move(result_);
  }

 private:
  using Ranges = std::vector<NumberSet::Range>;
  using Names = tsl::robin_map<std::string, std::size_t>;

  template <class Read>
  Result<void> read_fields(const Block& block, std::span<const std::string_view> known, Read read) {
    for (const auto& [name, value, line] : block.fields) {
      line_ = line;
      if (std::ranges::find(known, name) == known.end()) {
        return lines_.fail_at(line, "{} is not a field that can stand here.{}", quoted(name),
                              did_you_mean(name, known));
      }
      // An empty condition would match everything.
      if (split(value, ',').empty() && name != "use") {
        return lines_.fail_at(line, "{} needs a value.", name);
      }
      if (const Result<void> done = read(name, value); !done) {
        return lines_.fail_at(line, "{}", done.error().message);
      }
    }
    return {};
  }

  void remark(std::string_view text) {
    remarks_.push_back(lines_.fail_at(line_, "{}", text).value().message);
  }

  std::string rule_name(std::size_t line, std::string_view use) const {
    return fmt::format("{}:{} ({})", printable(lines_.name()), line, printable(use));
  }

  Result<void> enter_name(Names& names, const Block& block, const std::string& name) const {
    if (name.empty()) return lines_.fail_at(block.line, "this entry needs a \"name:\".");
    if (names.try_emplace(lower_case(name), names.size()).second) return {};
    return lines_.fail_at(block.line, "an earlier entry is also called {}.", quoted(name));
  }

  static Result<std::size_t> look_up(const Names& names, std::string_view name,
                                     std::string_view kind) {
    if (const auto found = names.find(lower_case(name)); found != names.end()) return found->second;
    std::vector<std::string_view> known;
    for (const auto& entry : names) known.push_back(entry.first);
    return fail("no {} is called {}.{}", kind, quoted(name), did_you_mean(name, known));
  }

  Result<void> add_group(const Block& block) {
    PortGroup group;
    Ranges guids;
    Ranges keys;
    const auto read = [&](const std::string& field, std::string_view value) -> Result<void> {
      if (field == "name") group.name = printable(value);
      if (field == "port-guid") return read_ranges(guids, value, field, {});
      if (field == "pkey") return read_partition_ranges(keys, value);
      if (field == "port-name") return read_port_names(group, value);
      if (field == "node-type") return read_node_types(group, value);
      if (field == "partition") add_partitions_by_name(keys, value);
      return {};
    };
    if (auto done = read_fields(block, kGroupFields, read); !done) return done;
    group.guids = NumberSet(std::move(guids));
    group.partitions = NumberSet(std::move(keys));
    std::ranges::sort(group.port_names);
    result_.groups.push_back(std::move(group));
    return enter_name(group_of_name_, block, result_.groups.back().name);
  }

  static Result<void> read_port_names(PortGroup& group, std::string_view list) {
    for (const std::string_view item : split(list, ',')) {
      const std::string_view name = unquoted(item);
      const std::size_t slash = name.rfind('/');
      Scanner port(slash == std::string_view::npos ? "" : name.substr(slash + 1));
      const auto number = port.take("P") ? port.decimal() : std::nullopt;
      if (!number || !port.at_end()) {
        return fail("a port name is a node description, then /P and the port, and not {}.",
                    quoted(name));
      }
      group.port_names.push_back(fmt::format("{}/P{}", printable(name.substr(0, slash)), *number));
    }
    return {};
  }

  static Result<void> read_node_types(PortGroup& group, std::string_view list) {
    // In the order of Ports, after Ports::one.
    constexpr std::array<std::string_view, 5> kTypes{"all", "ca", "switch", "router", "self"};
    for (const std::string_view type : split(list, ',')) {
      const auto* found = std::ranges::find(kTypes, lower_case(type));
      if (found == kTypes.end()) {
        return fail("a node type is CA, SWITCH, ROUTER, SELF or ALL, and not {}.", quoted(type));
      }
      const auto kind = static_cast<Ports>(found - kTypes.begin() + 1);
      if (std::ranges::count(group.kinds, kind) == 0) group.kinds.push_back(kind);
    }
    return {};
  }

  void add_partitions_by_name(Ranges& keys, std::string_view list) {
    for (const std::string_view name : split(list, ',')) {
      const auto found = partition_of_name_.find(printable(unquoted(name)));
      if (found != partition_of_name_.end()) {
        keys.push_back({found->second.value, found->second.value});
      } else {
        remark(fmt::format("no partition is called {}, so this adds no port.", quoted(name)));
      }
    }
  }

  Result<void> add_level(const Block& block) {
    QosLevel level;
    Ranges keys;
    const auto read = [&](const std::string& field, std::string_view value) -> Result<void> {
      if (field == "name") level.name = printable(value);
      if (field == "sl") return read_into(level.sl, value, field, kServiceLevels);
      if (field == "mtu-limit")
        return read_mtu(value, field).map([&](wire::Mtu mtu) { level.mtu_limit = mtu; });
      if (field == "rate-limit")
        return read_rate(value, field).map([&](std::uint8_t rate) { level.rate_limit = rate; });
      if (field == "packet-life") return read_into(level.packet_life, value, field, {0, 63});
      if (field == "pkey") return read_partition_ranges(keys, value);
      if (field == "path-bits") remark("path-bits has no effect, as in OpenSM.");
      return {};
    };
    if (auto done = read_fields(block, kLevelFields, read); !done) return done;
    level.partitions = NumberSet(std::move(keys));
    result_.levels.push_back(std::move(level));
    return enter_name(level_of_name_, block, result_.levels.back().name);
  }

  Result<void> read_group_names(std::vector<std::size_t>& groups, std::string_view list) const {
    for (const std::string_view name : split(list, ',')) {
      const auto group = look_up(group_of_name_, printable(unquoted(name)), "port-group");
      if (!group) return fail(group);
      if (std::ranges::count(groups, *group) == 0) groups.push_back(*group);
    }
    return {};
  }

  Result<void> add_rule(const Block& block) {
    QosRule rule;
    std::optional<std::size_t> level;
    std::string_view use;
    Ranges keys;
    Ranges services;
    Ranges classes;
    const auto read = [&](const std::string& field, std::string_view value) -> Result<void> {
      if (field == "source") return read_group_names(rule.sources, value);
      if (field == "destination") return read_group_names(rule.destinations, value);
      if (field == "pkey") return read_partition_ranges(keys, value);
      if (field == "service-id") return read_ranges(services, value, field, {});
      if (field == "qos-class") return read_ranges(classes, value, field, {0, 0xFFF});
      if (field == "qos-level-name") {
        return look_up(level_of_name_, printable(value), "qos-level").map([&](std::size_t found) {
          level = found;
        });
      }
      use = value;
      return {};
    };
    if (auto done = read_fields(block, kRuleFields, read); !done) return done;
    if (!level) return lines_.fail_at(block.line, "this rule needs a \"qos-level-name:\".");
    rule.name = rule_name(block.line, use.empty() ? result_.levels[*level].name : use);
    rule.level = *level;
    rule.partitions = NumberSet(std::move(keys));
    rule.service_ids = NumberSet(std::move(services));
    rule.qos_classes = NumberSet(std::move(classes));
    result_.rules.push_back(std::move(rule));
    return {};
  }

  QosRule expand(Shorthand& shorthand) {
    QosRule rule{.name = rule_name(shorthand.line, shorthand.protocol),
                 .either_end = shorthand.of_source && shorthand.of_destination,
                 .partitions = std::move(shorthand.partitions),
                 .service_ids = std::move(shorthand.service_ids),
                 .level = result_.levels.size()};
    result_.levels.push_back({.name = shorthand.protocol, .sl = shorthand.sl});
    if (shorthand.of_source) rule.sources = {result_.groups.size()};
    if (shorthand.of_destination) rule.destinations = {result_.groups.size()};
    if (!shorthand.guids.empty()) result_.groups.push_back({.guids = std::move(shorthand.guids)});
    return rule;
  }

  const LineReader& lines_;
  std::vector<std::string>& remarks_;
  tsl::robin_map<std::string, PKey> partition_of_name_;
  Names group_of_name_;
  Names level_of_name_;
  std::size_t line_ = 0;  // of the field being read
  QosRules result_;
};

}  // namespace

Result<QosRules> read_qos_rules(LineReader& lines, const Partitions& partitions,
                                std::vector<std::string>& remarks) {
  Outline outline;
  if (const auto done = outline.read(lines, remarks); !done) return fail(done);
  if (!outline.has_sections) return QosRules{};
  return QosBuilder(lines, partitions, remarks).build(std::move(outline));
}

}  // namespace weft::policy
