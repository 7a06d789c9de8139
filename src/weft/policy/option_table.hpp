#pragma once

#include <functional>

#include "weft/policy/options.hpp"

namespace weft::policy {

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

/// What has been read of a file so far.
struct OptionDraft {
  Options options;
  bool has_no_enforcement = false;
  bool names_static_engine = false;
  LaneOptions all_lanes;
  std::array<LaneOptions, kPortKinds> lanes_of_kind;
  std::vector<OptionVerdict> verdicts;  // the last is for the line at hand

  void remark(std::string_view sentence) {
    std::string& reason = verdicts.back().reason;
    reason += fmt::format("{}{}", reason.empty() ? "" : " ", sentence);
  }
};

/// An option that weft honours.
struct OptionRow {
  std::string name;
  std::function<Result<void>(OptionDraft&, std::string_view name, std::string_view value)> read;
  /// Its effect, as a value that reads back alike. Empty if other rows say it, or it is not set.
  std::function<std::string(const Options&)> print = [](const Options&) { return ""; };
};

struct OptionSection {
  std::string_view title;
  std::vector<OptionRow> rows;
};

const std::vector<OptionSection>& option_table();

/// The options whose effect differs. Spelling out a default is no change.
std::vector<std::string> name_changed_options(const Options& before, const Options& after);

/// An opensm.conf with every option that weft honours, keys included.
std::string option_file_text(const Options& options);

}  // namespace weft::policy
