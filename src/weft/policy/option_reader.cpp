#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <span>
#include <utility>

#include "weft/base/suggestion.hpp"
#include "weft/policy/options.hpp"
#include "weft/policy/other_options.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::policy {
namespace {

constexpr std::size_t kMaxOptions = 10'000;
constexpr std::size_t kMaxUnknownOptions = 500;  // each costs a search for the nearest name
constexpr std::size_t kMaxArbitrationEntries = 64;
constexpr std::uint64_t kDayInSeconds = 86'400;

/// What one set of qos_ options says. The sets for kinds of port override the general one.
struct LaneOptions {
  std::optional<std::array<std::uint8_t, 16>> lane_of_sl;
  std::optional<std::vector<ArbitrationEntry>> high;
  std::optional<std::vector<ArbitrationEntry>> low;
  std::optional<std::uint8_t> high_limit;

  void apply_to(Lanes& lanes) const {
    lanes = {lane_of_sl.value_or(lanes.lane_of_sl), high.value_or(lanes.high),
             low.value_or(lanes.low), high_limit.value_or(lanes.high_limit)};
  }
};

Result<void> read_sl_to_vl(LaneOptions& lanes, std::string_view name, std::string_view list) {
  lanes.lane_of_sl.reset();
  if (list.empty()) return {};
  const std::vector<std::string_view> items = split(list, ',');
  if (items.size() > 16 || list.starts_with(',') || list.find(",,") != std::string_view::npos) {
    return fail("{} takes one lane for each of the 16 service levels, between commas.", name);
  }
  auto& table = lanes.lane_of_sl.emplace();
  for (std::size_t sl = 0; sl < items.size(); ++sl) {
    if (auto done = read_into(table[sl], items[sl], "a lane", {0, 15}); !done) return done;
  }
  return {};
}

Result<void> read_arbitration(std::optional<std::vector<ArbitrationEntry>>& table,
                              std::string_view name, std::string_view list) {
  table.reset();
  if (list.empty()) return {};
  table.emplace();
  for (const std::string_view item : split(list, ',')) {
    const auto [lane, weight] = halve(item, ':');
    if (!weight || table->size() == kMaxArbitrationEntries) {
      return fail("{} takes up to 64 pairs of lane:weight, between commas.", name);
    }
    ArbitrationEntry& entry = table->emplace_back();
    if (auto done = read_into(entry.lane, lane, "a lane", {0, 14}); !done) return done;
    if (auto done = read_into(entry.weight, *weight, "a weight", {0, 255}); !done) return done;
  }
  return {};
}

/// Whether a name, known or not, has to do with who may do what.
bool sounds_protective(std::string_view name) {
  constexpr std::array<std::string_view, 7> kWords{"key",    "enforce", "partition", "trust",
                                                   "tenant", "spoof",   "allowed_sm"};
  return std::ranges::any_of(
      kWords, [&](std::string_view word) { return name.find(word) != std::string_view::npos; });
}

/// The longest of `names` that stands in `value` as it would if two lines had been joined, with or
/// without a blank between them. Empty if none does.
std::string_view find_joined_name(std::string_view value, std::span<const std::string_view> names) {
  std::string text = lower_case(value);
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == '=' || c == ':'; }, ' ');
  std::string_view found;
  for (const std::string_view name : names) {
    const bool is_there = text.find(fmt::format("{} ", name)) != std::string::npos ||
                          text.ends_with(fmt::format(" {}", name));
    if (is_there && name.size() > found.size()) found = name;
  }
  return found;
}

class OptionReader {
 public:
  OptionReader() {
    declare_keys_and_partitions();
    declare_numbers();
    declare_files();
    declare_lanes("qos", all_lanes_);
    for (std::size_t i = 0; i < kPortKinds; ++i)
      declare_lanes(kLaneOptionPrefixes[i], lanes_of_kind_[i]);
    for (const auto& [name, read] : honoured_) {
      names_.push_back(name);
      if (sounds_protective(name)) protective_names_.push_back(name);
    }
    for (const OtherOption& option : other_options()) {
      names_.push_back(option.name);
      if (option.treatment == Treatment::refused) protective_names_.push_back(option.name);
    }
  }

  Result<OptionFile> read(LineReader& lines) && {
    const auto whole = for_each_line(
        lines, [&](std::string_view text) { return read_line(text, lines.line_number()); });
    if (!whole) return fail(whole);
    if (no_enforcement_) options_.enforce_inbound = options_.enforce_outbound = false;
    for (std::size_t i = 0; i < kPortKinds; ++i) {
      all_lanes_.apply_to(options_.lanes[i]);
      lanes_of_kind_[i].apply_to(options_.lanes[i]);
    }
    return OptionFile{std::move(options_), std::move(verdicts_)};
  }

 private:
  using Read = std::function<Result<void>(std::string_view name, std::string_view value)>;

  Result<void> read_line(std::string_view text, std::size_t line) {
    const std::size_t end = std::min(text.find_first_of(" \t=:"), text.size());
    const std::string name = lower_case(text.substr(0, end));
    std::string_view value = trimmed(text.substr(end));
    // Nothing here is quoted, as a key may have slipped onto the line.
    if (name.empty() || name[0] < 'a' || name[0] > 'z' || name.size() > 64 ||
        name.find("0x") != std::string::npos) {
      return fail("expected the name of an option, a blank and a value. Comments start with '#'.");
    }
    if (verdicts_.size() == kMaxOptions)
      return fail("a file can hold at most {} options.", kMaxOptions);
    if (value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0]) {
      value = value.substr(1, value.size() - 2);
    }
    if (equal_ignoring_case(value, "(null)")) value = {};
    if (const auto joined = find_joined_name(value, protective_names_); !joined.empty()) {
      return fail("{} holds {} in its value. Give each option a line of its own.", printable(name),
                  joined);
    }

    verdicts_.push_back({.line = line, .name = printable(name)});
    const auto honoured = honoured_.find(name);
    if (honoured == honoured_.end()) {
      judge_other(value);
      if (unknown_ <= kMaxUnknownOptions) return {};
      return fail("more than {} options are unknown. Is it the right file?", kMaxUnknownOptions);
    }
    if (value.starts_with('=') || value.starts_with(':')) {
      return fail("only a blank goes between {} and its value; OpenSM ignores this line.", name);
    }
    if (!text.starts_with(name)) note("OpenSM ignores this name unless it is in lower case.");
    if (const std::size_t before = std::exchange(line_of_[name], line); before != 0) {
      note(fmt::format("It overrides line {}.", before));
    }
    return honoured->second(name, value);
  }

  void note(std::string_view sentence) {
    std::string& reason = verdicts_.back().reason;
    reason += fmt::format("{}{}", reason.empty() ? "" : " ", sentence);
  }

  void judge(Treatment treatment, std::string_view reason) {
    verdicts_.back().treatment = treatment;
    note(reason);
  }

  void judge_other(std::string_view value) {
    const std::string& name = verdicts_.back().name;
    const auto others = other_options();
    const auto known = std::ranges::find(others, name, &OtherOption::name);
    if (known == others.end()) return judge_unknown(name, value);
    if (known->treatment != Treatment::not_needed && known->is_harmless(value)) {
      return judge(Treatment::not_needed, "With this value it asks for nothing that weft lacks.");
    }
    judge(known->treatment, known->reason);
    if (known->treatment == Treatment::refused) note("Remove the line to run without this.");
  }

  void judge_unknown(const std::string& name, std::string_view value) {
    const auto protects = [&](std::string_view known) {
      return std::ranges::count(protective_names_, known) != 0;
    };
    ++unknown_;
    const std::vector<std::string_view> nearest = nearest_names(name, names_);
    const std::string suggestion = did_you_mean(name, nearest);
    if (std::ranges::any_of(nearest, protects) ||
        (sounds_protective(name) && !OtherOption().is_harmless(value))) {
      return judge(Treatment::refused,
                   fmt::format("It is unknown, and looks like a protection.{} Correct or remove "
                               "the line.",
                               suggestion));
    }
    judge(Treatment::unknown, fmt::format("It is unknown, and has no effect.{}", suggestion));
  }

  template <class T>
  void number(const std::string& name, T& target, Bounds bounds) {
    honoured_[name] = [&target, bounds](std::string_view what, std::string_view value) {
      return read_into(target, value, what, bounds);
    };
  }

  static Result<Secret> read_key(std::string_view name, std::string_view value) {
    if (const auto key = read_number(value, name)) return Secret(*key);
    return fail("{} must be written as 0x and up to 16 hexadecimal digits.", name);
  }

  /// Nothing for an empty value. "0" is a list with no GUID in it.
  static Result<std::optional<std::vector<Guid>>> read_guid_list(std::string_view name,
                                                                 std::string_view value) {
    std::string spaced(value);
    std::ranges::replace_if(spaced, [](char c) { return c == ',' || c == ';'; }, ' ');
    std::optional<std::vector<Guid>> guids;
    for (Scanner words(spaced); !words.at_end();) {
      const auto guid = read_number(words.word(), name);
      if (!guid)
        return fail("{} takes port GUIDs, each with 0x and with commas between, or 0.", name);
      if (!guids) guids.emplace();
      if (*guid != 0) guids->emplace_back(*guid);
    }
    return guids;
  }

  void key(const std::string& name, std::optional<Secret>& target) {
    honoured_[name] = [&target](std::string_view what, std::string_view value) {
      return read_key(what, value).map([&](Secret given) { target = given; });
    };
  }

  void flag(const std::string& name, bool& target) {
    honoured_[name] = [this, &target](std::string_view what,
                                      std::string_view value) -> Result<void> {
      target = equal_ignoring_case(value, "TRUE");
      if (target && value != "TRUE") note("OpenSM reads this as FALSE unless it is in capitals.");
      if (target || equal_ignoring_case(value, "FALSE")) return {};
      return fail("{} must be TRUE or FALSE, and not {}.", what, quoted_word(value));
    };
  }

  void path(const std::string& name, std::string& target) {
    honoured_[name] = [&target, usual = target](std::string_view what,
                                                std::string_view value) -> Result<void> {
      // Messages show a path whole, so it must not end in the key of a misspelt option.
      for (Scanner words(value); !words.word().empty();) {
        if (words.sees("0x")) return fail("{} takes one path, but a number follows it.", what);
      }
      target = value.empty() ? usual : value;
      return {};
    };
  }

  void declare_keys_and_partitions() {
    key("m_key", options_.m_key);
    key("sm_key", options_.sm_key);
    honoured_["allowed_sm_guids"] = [this](std::string_view name, std::string_view value) {
      return read_guid_list(name, value).map([this](auto guids) {
        options_.allowed_sm_guids = std::move(guids);
      });
    };
    honoured_["sa_key"] = [this](std::string_view name, std::string_view value) {
      return read_key(name, value).map([this](Secret given) {
        const bool well_known = !given || is_well_known(given);
        options_.sa_key = well_known ? Secret() : given;
        if (well_known)
          judge(Treatment::not_supported, "Anyone knows this key, so weft makes its own.");
      });
    };
    number("m_key_protection_level", options_.m_key_protection_level, {0, 3});
    number("m_key_lease_period", options_.m_key_lease_period, {0, 0xFFFF});
    flag("m_key_lookup", options_.m_key_lookup);
    flag("allow_both_pkeys", options_.allow_both_pkeys);
    flag("no_partition_enforcement", no_enforcement_);
    honoured_["part_enforce"] = [this](std::string_view, std::string_view value) -> Result<void> {
      const std::string word = lower_case(value);
      options_.enforce_inbound = word == "both" || word == "in";
      options_.enforce_outbound = word == "both" || word == "out";
      if (options_.enforce_inbound || options_.enforce_outbound || word == "off") return {};
      return fail("part_enforce must be both, in, out or off, and not {}.", quoted_word(value));
    };
  }

  void declare_numbers() {
    Options& o = options_;
    number("guid", o.guid, {});
    number("subnet_prefix", o.subnet_prefix, {1, 0xFEFF'FFFF'FFFF'FFFF});
    number("sm_priority", o.sm_priority, {0, 15});
    number("master_sm_priority", o.master_sm_priority, {0, 15});
    number("sm_sl", o.sm_sl, kServiceLevels);
    number("lmc", o.lmc, {0, 7});
    number("subnet_timeout", o.subnet_timeout, {0, 31});
    number("packet_life_time", o.packet_life_time, {0, 31});
    number("head_of_queue_lifetime", o.head_of_queue_lifetime, {0, 31});
    number("leaf_head_of_queue_lifetime", o.leaf_head_of_queue_lifetime, {0, 31});
    number("vl_stall_count", o.vl_stall_count, {0, 7});
    number("leaf_vl_stall_count", o.leaf_vl_stall_count, {0, 7});
    number("local_phy_errors_threshold", o.local_phy_errors_threshold, {0, 15});
    number("overrun_errors_threshold", o.overrun_errors_threshold, {0, 15});
    number("lanes", o.route_lanes, {1, 15});
    number("max_op_vls", o.max_op_vls, {1, 5});
    number("force_link_width", o.force_link_width, {0, 255});
    number("force_link_speed", o.force_link_speed, {0, 15});
    number("force_link_speed_ext", o.force_link_speed_ext, {0, 31});
    number("sweep_interval", o.sweep_interval, {0, 0xFFFF'FFFF});
    number("sminfo_polling_timeout", o.sminfo_polling_timeout, {1, kDayInSeconds * 1000});
    number("polling_retry_number", o.polling_retry_number, {1, 10'000});
    number("transaction_timeout", o.transaction_timeout, {1, 600'000});
    number("transaction_retries", o.transaction_retries, {0, 1000});
    number("max_wire_smps", o.max_wire_smps, {0, 0x7FFF'FFFF});
    number("max_wire_smps_per_device", o.max_wire_smps_per_device, {0, 0x7FFF'FFFF});
    number("log_flags", o.log_flags, {0, 255});
  }

  void declare_files() {
    flag("qos", options_.qos);
    path("log_file", options_.log_file);
    path("dump_files_dir", options_.dump_files_dir);
    path("partition_config_file", options_.partition_config_file);
    path("qos_policy_file", options_.qos_policy_file);
    path("node_name_map_name", options_.node_name_map_name);
    path("lfts_file", options_.lfts_file);
    honoured_["routing_engine"] = [this](std::string_view, std::string_view value) {
      options_.routes_from_file = selects_file(value);
      if (!value.empty() && !options_.routes_from_file) {
        note(fmt::format("{} selects weft's own routing.", quoted_word(value)));
      }
      return Result<void>();
    };
  }

  void declare_lanes(std::string_view prefix, LaneOptions& lanes) {
    using View = std::string_view;
    const auto of = [&](View suffix) -> Read& {
      return honoured_[fmt::format("{}_{}", prefix, suffix)];
    };
    of("sl2vl") = [&lanes](View name, View list) { return read_sl_to_vl(lanes, name, list); };
    of("vlarb_high") = [&lanes](View name, View v) {
      return read_arbitration(lanes.high, name, v);
    };
    of("vlarb_low") = [&lanes](View name, View v) { return read_arbitration(lanes.low, name, v); };
    of("high_limit") = [&lanes](View name, View value) -> Result<void> {
      lanes.high_limit.reset();
      return value == "-1" ? Result<void>() : read_into(lanes.high_limit, value, name, {0, 255});
    };
  }

  Options options_;
  std::size_t unknown_ = 0;
  bool no_enforcement_ = false;
  LaneOptions all_lanes_;
  std::array<LaneOptions, kPortKinds> lanes_of_kind_;
  std::map<std::string, Read> honoured_;
  std::map<std::string, std::size_t> line_of_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> protective_names_;
  std::vector<OptionVerdict> verdicts_;
};

}  // namespace

Result<void> check_route_lanes(const Options& options) {
  const unsigned lanes = options.route_lanes;
  if (lanes == 1) return {};
  if (options.qos) {
    return fail("QoS and routing over {} lanes both need the SL-to-VL tables. Turn one off.",
                lanes);
  }
  if (options.routes_from_file) {
    return fail("the routing engine \"file\" is for one lane, not {}. Turn one off.", lanes);
  }
  const unsigned most = wire::count_of_lanes(wire::DataLanes{options.max_op_vls.value_or(5)});
  if (most >= lanes) return {};
  return fail("max_op_vls limits links to {}, so routes cannot have {}. Change one of the two.",
              count_of(most, "lane"), lanes);
}

bool selects_file(std::string_view engines) {
  return equal_ignoring_case(Scanner(halve(engines, ',').left).word(), "file");
}

Result<OptionFile> read_options(LineReader& lines) { return OptionReader().read(lines); }

}  // namespace weft::policy
