#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "weft/base/suggestion.hpp"
#include "weft/policy/option_table.hpp"
#include "weft/policy/other_options.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::policy {
namespace {

constexpr std::size_t kMaxOptions = 10'000;
constexpr std::size_t kMaxUnknownOptions = 500;  // each costs a search for the nearest name

/// Whether a name, known or not, has to do with who may do what.
bool sounds_protective(std::string_view name) {
  constexpr std::array<std::string_view, 9> kWords{"key",        "enforce", "partition",
                                                   "trust",      "tenant",  "spoof",
                                                   "allowed_sm", "sa_etm",  "sa_rate_t"};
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
  if (text.find(' ') == std::string::npos) return found;
  for (const std::string_view name : names) {
    const bool is_there = text.find(fmt::format("{} ", name)) != std::string::npos ||
                          text.ends_with(fmt::format(" {}", name));
    if (is_there && name.size() > found.size()) found = name;
  }
  return found;
}

struct OptionNames {
  OptionNames() {
    for (const OptionSection& section : option_table()) {
      for (const OptionRow& row : section.rows) honoured[row.name] = &row;
    }
    for (const auto& [name, row] : honoured) {
      all.push_back(name);
      if (sounds_protective(name)) protective.push_back(name);
    }
    for (const OtherOption& option : other_options()) {
      others[option.name] = &option;
      all.push_back(option.name);
      if (option.treatment == Treatment::refused) protective.push_back(option.name);
    }
  }

  std::map<std::string_view, const OptionRow*> honoured;
  std::map<std::string_view, const OtherOption*> others;
  std::vector<std::string_view> all;
  std::vector<std::string_view> protective;
};

const OptionNames& option_names() {
  static const OptionNames kNames;
  return kNames;
}

class OptionReader {
 public:
  Result<OptionFile> read(LineReader& lines, std::span<const OptionOverride> flags) && {
    const auto whole = for_each_line(
        lines, [&](std::string_view text) { return read_line(text, lines.line_number()); });
    if (!whole) return fail(whole);
    for (const OptionOverride& flag : flags) {
      if (const auto done = read_override(flag); !done)
        return fail("{}: {}", flag.flag, done.error().message);
    }
    Options& options = draft_.options;
    if (draft_.has_no_enforcement) options.enforce_inbound = options.enforce_outbound = false;
    for (std::size_t i = 0; i < kPortKinds; ++i) {
      draft_.all_lanes.apply_to(options.lanes[i]);
      draft_.lanes_of_kind[i].apply_to(options.lanes[i]);
    }
    Losses losses = list_losses();
    return OptionFile{std::move(options), std::move(draft_.verdicts), std::move(losses)};
  }

 private:
  Result<void> read_line(std::string_view text, std::size_t line) {
    const std::size_t end = std::min(text.find_first_of(" \t=:"), text.size());
    const std::string name = lower_case(text.substr(0, end));
    std::string_view value = trimmed(text.substr(end));
    // Nothing here is quoted, as a key may have slipped onto the line.
    if (name.empty() || name[0] < 'a' || name[0] > 'z' || name.size() > 64 ||
        name.find("0x") != std::string::npos) {
      return fail("expected the name of an option, a blank and a value. Comments start with '#'.");
    }
    if (draft_.verdicts.size() == kMaxOptions)
      return fail("a file can hold at most {} options.", kMaxOptions);
    if (value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0]) {
      value = value.substr(1, value.size() - 2);
    }
    if (equal_ignoring_case(value, "(null)")) value = {};
    if (const auto joined = find_joined_name(value, names_.protective); !joined.empty()) {
      return fail("{} holds {} in its value. Give each option a line of its own.", printable(name),
                  joined);
    }

    draft_.verdicts.push_back({.line = line, .name = printable(name)});
    const auto honoured = names_.honoured.find(name);
    if (honoured == names_.honoured.end()) {
      judge_other(value);
      if (unknown_ <= kMaxUnknownOptions) return {};
      return fail("more than {} options are unknown. Is it the right file?", kMaxUnknownOptions);
    }
    if (value.starts_with('=') || value.starts_with(':')) {
      return fail("only a blank goes between {} and its value; OpenSM ignores this line.", name);
    }
    if (!text.starts_with(name))
      draft_.remark("OpenSM ignores this name unless it is in lower case.");
    if (const std::size_t before = std::exchange(line_of_[name], line); before != 0) {
      draft_.remark(fmt::format("It overrides line {}.", before));
    }
    return honoured->second->read(draft_, name, value);
  }

  Result<void> read_override(const OptionOverride& flag) {
    const std::string value =
        flag.value.value_or(std::to_string((draft_.options.log_flags << 1U | 1U) & 0xFFU));
    draft_.verdicts.push_back({.name = flag.name, .flag = flag.flag});
    const auto honoured = names_.honoured.find(flag.name);
    if (honoured != names_.honoured.end()) return honoured->second->read(draft_, flag.name, value);
    judge_other(value);
    return {};
  }

  Losses list_losses() const {
    std::map<std::string_view, const OptionVerdict*> in_force;
    for (const OptionVerdict& verdict : draft_.verdicts) in_force[verdict.name] = &verdict;
    Losses losses;
    for (const OptionVerdict& verdict : draft_.verdicts) {
      if (verdict.lost != Feature::none && in_force[verdict.name] == &verdict)
        losses[verdict.lost].push_back(verdict.name_and_place());
    }
    // NVIDIA's manager writes its masks for adaptive routing even beside a static engine.
    if (draft_.names_static_engine) losses.erase(Feature::adaptive_routing);
    return losses;
  }

  void judge(Treatment treatment, std::string_view reason) {
    draft_.verdicts.back().treatment = treatment;
    draft_.remark(reason);
  }

  void judge_other(std::string_view value) {
    const std::string& name = draft_.verdicts.back().name;
    const auto found = names_.others.find(name);
    if (found == names_.others.end()) return judge_unknown(name, value);
    const OtherOption* known = found->second;
    if (known->treatment != Treatment::not_needed && known->is_harmless(value)) {
      return judge(Treatment::not_needed, "With this value it asks for nothing that weft lacks.");
    }
    judge(known->treatment, known->reason);
    OptionVerdict& verdict = draft_.verdicts.back();
    verdict.lost = known->lost;
    if (known->treatment != Treatment::refused) return;
    draft_.remark(
        fmt::format("Remove the {} to run without this.", verdict.flag.empty() ? "line" : "flag"));
  }

  void judge_unknown(const std::string& name, std::string_view value) {
    const auto protects = [&](std::string_view known) {
      return std::ranges::count(names_.protective, known) != 0;
    };
    ++unknown_;
    const std::vector<std::string_view> nearest = nearest_names(name, names_.all);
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

  OptionDraft draft_;
  std::size_t unknown_ = 0;
  const OptionNames& names_ = option_names();
  std::map<std::string, std::size_t> line_of_;
};

}  // namespace

std::string OptionVerdict::name_and_place() const {
  return flag.empty() ? fmt::format("{} (line {})", name, line)
                      : fmt::format("{} ({})", name, flag);
}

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
  const unsigned most = wire::count_of_lanes(options.max_lanes);
  if (most >= lanes) return {};
  return fail("max_op_vls limits links to {}, so routes cannot have {}. Change one of the two.",
              count_of(most, "lane"), lanes);
}

bool selects_file(std::string_view engines) {
  return equal_ignoring_case(Scanner(halve(engines, ',').left).word(), "file");
}

Result<OptionFile> read_options(LineReader& lines, std::span<const OptionOverride> flags) {
  return OptionReader().read(lines, flags);
}

}  // namespace weft::policy
