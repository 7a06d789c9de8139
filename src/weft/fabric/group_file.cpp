#include "weft/fabric/group_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/base/scanner.hpp"

namespace weft::fabric {
namespace {

/// What the two formats have in common: sections for switches, with groups and LIDs in any order.
class GroupCollector {
 public:
  GroupCollector(const LineReader& file, const Topology& topology)
      : file_(file), topology_(topology), all_(topology.switches().size()), is_seen_(all_.size()) {}

  /// kNone for a switch that the fabric lacks, and before the first.
  SwitchIndex current() const { return current_; }
  bool has_begun() const { return first_line_ != 0; }

  Result<void> begin_switch(Guid guid) {
    if (const auto ended = end_switch(); !ended) return ended;
    const std::optional<NodeIndex> node = topology_.find(guid);
    current_ = node ? topology_.node(*node).switch_index : kNone;
    first_line_ = file_.line_number();
    if (current_ == kNone) return {};
    if (is_seen_[current_]) return file_.fail("{} is in the file twice", topology_.name(*node));
    is_seen_[current_] = true;
    return {};
  }

  Result<void> add_ports(std::uint64_t group, Scanner ports) {
    if (group >= SwitchGroups::kMostGroups) return fail_group();
    draft_.groups.resize(std::max<std::size_t>(draft_.groups.size(), group + 1));
    for (; !ports.at_end(); ports.take(",")) {
      const auto port = ports.decimal();
      if (!port || *port >= kNoRoute) return file_.fail("expected ports from 0 to 254");
      draft_.groups[group].add(*port);
    }
    return {};
  }

  Result<void> add_lids(std::uint64_t first, std::uint64_t last, std::uint64_t group) {
    if (group >= SwitchGroups::kMostGroups) return fail_group();
    if (first > last || last > kLastUnicastLid.value)
      return file_.fail("expected a range of unicast LIDs");
    draft_.runs.push_back({Lid(first), Lid(last), static_cast<std::uint16_t>(group)});
    return {};
  }

  Result<PortGroups> finish() {
    if (const auto whole = file_.status(); !whole) return fail(whole);
    if (!has_begun()) return fail("{} names no switch, so it is no file of groups", file_.name());
    return end_switch().map([this] { return std::move(all_); });
  }

 private:
  Result<void> fail_group() const {
    return file_.fail("expected a group below {}", SwitchGroups::kMostGroups);
  }

  Result<void> end_switch() {
    SwitchGroups ended = std::exchange(draft_, {});
    std::vector<SwitchGroups::Run> runs = std::exchange(ended.runs, {});
    std::ranges::sort(runs, {}, &SwitchGroups::Run::first);
    for (const SwitchGroups::Run& run : runs) {
      if (run.group >= ended.groups.size())
        return file_.fail_at(first_line_,
                             "LID {} of this switch has group {}, which it does not define",
                             run.first, run.group);
      if (!ended.runs.empty() && run.first <= ended.runs.back().last)
        return file_.fail_at(first_line_, "LID {} of this switch has two groups", run.first);
      if (ended.groups[run.group] != PortMask()) ended.append(run);
    }
    if (current_ != kNone) all_[current_] = std::move(ended);
    return {};
  }

  const LineReader& file_;
  const Topology& topology_;
  PortGroups all_;
  std::vector<bool> is_seen_;
  SwitchGroups draft_;
  SwitchIndex current_ = kNone;
  std::size_t first_line_ = 0;
};

class FarReader {
 public:
  FarReader(const LineReader& file, const Topology& topology)
      : file_(file),
        topology_(topology),
        groups_(file, topology),
        rows_(topology.switches().size()),
        top_(topology.top_lid()) {}

  Result<void> read(Scanner line) {
    // Some versions put the name of a function before it.
    if (Scanner rest = line; !line.sees("#") &&
                             (rest.take("Switch") || (rest.until(":") && rest.take("Switch"))) &&
                             rest.sees("0x"))
      return begin_switch(Guid(rest.hexadecimal().value_or(0)));
    if (!groups_.has_begun()) return {};
    if (line.take("Groups") && line.sees("Definition")) part_ = Part::groups;
    if (line.take("LFT") && line.sees("Definition")) part_ = Part::entries;
    if (line.take("PLFT_NUM") && line.take(":"))
      part_ = line.decimal() == 0 ? Part::entries : Part::other;
    if (line.at_end() || line.rest().front() < '0' || line.rest().front() > '9') return {};
    return part_ == Part::groups    ? read_group(line)
           : part_ == Part::entries ? read_entry(line)
                                    : Result<void>();
  }

  Result<SavedTables> finish() {
    auto groups = groups_.finish();
    if (!groups) return fail(groups);
    const auto missing = std::ranges::find(rows_, 0, &TableRow::size);
    if (missing != rows_.end()) {
      return file_.fail(
          "the file ends without a table for {}. Is it cut short, or from another fabric?",
          topology_.name(topology_.switches()[missing - rows_.begin()]));
    }
    return SavedTables{.topology = topology_,
                       .tables = {std::move(rows_), top_},
                       .strangers = std::move(strangers_),
                       .groups = std::move(*groups)};
  }

 private:
  enum class Part : std::uint8_t { other, groups, entries };

  Result<void> begin_switch(Guid guid) {
    part_ = Part::other;
    return groups_.begin_switch(guid).map([&] {
      if (groups_.current() == kNone) strangers_.push_back(guid);
    });
  }

  /// Any sub-group may be taken, whatever its weight.
  Result<void> read_group(Scanner line) {
    const auto group = line.decimal();
    if (!group || !line.decimal() || !line.decimal())
      return file_.fail("expected a group, a sub-group, a weight and ports");
    return groups_.add_ports(*group, line);
  }

  Result<void> read_entry(Scanner line) {
    const auto lid = line.hexadecimal();
    const auto port = line.take("UNREACHABLE") ? kNoRoute : line.decimal();
    const bool is_static = line.at_end() || line.take("Static");
    const bool is_adaptive = line.take("Free") || line.take("HBF") || line.take("Bounded");
    const auto group = line.decimal();
    if (!lid || *lid > kLastUnicastLid.value || !port || *port > kNoRoute ||
        !(is_static || (is_adaptive && group)))
      return file_.fail(
          "expected a unicast LID, its static port, Static, Free or HBF, and its group");
    if (groups_.current() == kNone) return {};
    TableRow& row = rows_[groups_.current()];
    if (row.size() == 0) row = ForwardingTables(1, top_).row(0);
    if (*lid > top_.value) return {};
    row.set(*lid, *port);
    return is_static ? Result<void>() : groups_.add_lids(*lid, *lid, *group);
  }

  const LineReader& file_;
  const Topology& topology_;
  GroupCollector groups_;
  std::vector<TableRow> rows_;
  std::vector<Guid> strangers_;
  Lid top_;
  Part part_ = Part::other;
};

Result<void> read_group_line(const LineReader& file, Scanner line, GroupCollector& groups) {
  if (line.take("switch") && line.sees("0x")) {
    const auto begun = groups.begin_switch(Guid(line.hexadecimal().value_or(0)));
    return begun && groups.current() == kNone ? file.fail("the fabric has no such switch") : begun;
  }
  if (!groups.has_begun() || line.at_end() || line.sees("#")) return {};
  const bool is_group = line.take("group");
  const auto first = is_group || line.take("lids") ? line.decimal() : std::nullopt;
  if (first && is_group) return groups.add_ports(*first, line);
  const auto last = line.decimal();
  const auto group = line.decimal();
  if (first && last && group && line.at_end()) return groups.add_lids(*first, *last, *group);
  return file.fail("expected 'switch GUID', 'group NUMBER PORT...' or 'lids FIRST LAST GROUP'");
}

}  // namespace

void write_groups(const Topology& topology, const PortGroups& groups, const TextSink& sink) {
  for (SwitchIndex index = 0; index < groups.size(); ++index) {
    std::string text = fmt::format("switch {}\n", topology.node(topology.switches()[index]).guid);
    for (std::size_t number = 0; const PortMask& group : groups[index].groups)
      text += fmt::format("group {} {}\n", number++, fmt::join(group.list(), " "));
    for (const SwitchGroups::Run& run : groups[index].runs)
      text += fmt::format("lids {} {} {}\n", run.first, run.last, run.group);
    sink(text);
  }
}

Result<PortGroups> read_groups(LineReader file, const Topology& topology) {
  GroupCollector groups(file, topology);
  while (const auto line = file.next()) {
    if (const auto read = read_group_line(file, Scanner(*line), groups); !read) return fail(read);
  }
  return groups.finish();
}

Result<SavedTables> read_far(LineReader file, const Topology& topology) {
  FarReader reader(file, topology);
  while (const auto line = file.next()) {
    if (const auto read = reader.read(Scanner(*line)); !read) return fail(read);
  }
  return reader.finish();
}

}  // namespace weft::fabric
