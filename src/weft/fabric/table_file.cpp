#include "weft/fabric/table_file.hpp"

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/fabric/group_file.hpp"

namespace weft::fabric {
namespace {

/// OpenSM writes about 80 bytes for each of up to 200 million entries.
constexpr std::uint64_t kMaxTableFileBytes = std::uint64_t{32} << 30U;

class TableReader {
 public:
  TableReader(const LineReader& file, const Topology& topology)
      : file_(file),
        topology_(topology),
        numbering_(topology),
        rows_(topology.switches().size()),
        named_owner_(kLastUnicastLid.value + 1) {
    for (const PortRef endport : topology.endports()) {
      by_port_guid_.emplace(topology.port(endport).guid, endport);
    }
  }

  Result<void> read(std::string_view text) {
    Scanner line(text);
    if (line.sees("0x")) return is_passed_over_ ? Result<void>() : read_entry(line);
    if (line.take("dump_ucast_routes:") || line.take("osm_ucast_mgr_dump_ucast_routes:"))
      return begin_fdb(line);
    // Of a switch's private tables, only the first is judged.
    if (line.take("PLFT_NUM:")) {
      is_passed_over_ = line.decimal() != 0;
      return {};
    }
    if (line.take("Unicast") && line.take("lids")) return begin_table(line);
    if (line.take("Multicast") && line.take("mlids")) {
      is_passed_over_ = true;
      end_table();
      return {};
    }
    const auto count = line.decimal();
    const bool counts_entries = line.take("valid");
    if (!count || !table_ || !line.take("lids") || !line.sees("dumped")) return {};
    if (counts_entries && *count != table_->entries) {
      return file_.fail("the table that starts on line {} holds {}, not {}", table_->line,
                        count_of(table_->entries, "entry", "entries"), *count);
    }
    table_.reset();
    return {};
  }

  Result<SavedTables> finish() && {
    end_table();
    if (const auto whole = expect_no_cut(); !whole) return fail(whole);
    if (const auto whole = expect_every_table(); !whole) return fail(whole);
    SavedTables saved{.topology = std::move(numbering_).build(),
                      .tables = take_tables(),
                      .strangers = {strangers_.begin(), strangers_.end()}};
    std::ranges::sort(saved.strangers);
    bool is_omitted = may_omit_top_ && top_.value % ForwardingTables::kBlockSize == 0;
    for (SwitchIndex index = 0; index < saved.tables.switch_count(); ++index) {
      is_omitted = is_omitted && saved.tables.output_port(index, top_) == kNoRoute;
    }
    if (is_omitted) saved.omitted_lid = top_;
    return saved;
  }

 private:
  /// The one being read.
  struct Table {
    std::size_t line = 0;
    Lid top;
    std::vector<PortNumber>* row = nullptr;  // null if the switch is not in the fabric
    std::size_t entries = 0;
    Lid highest_whole_entry;
    std::size_t end_line = 0;
    bool has_range = true;
  };

  /// `[0x0-0x132] of switch Lid 1 guid 0x00066a02e8001310 (leaf1):`
  Result<void> begin_table(Scanner line) {
    const bool has_start = line.take("[") && line.number() && line.take("-");
    may_omit_top_ = line.sees("0x");  // OpenSM writes the range in decimal, and omits nothing
    const std::uint64_t top = line.number().value_or(UINT64_MAX);
    if (!has_start || top > kLastUnicastLid.value || !line.take("]")) {
      return file_.fail("expected a range of unicast LIDs, such as [0x0-0x132]");
    }
    const bool has_lid = line.take("of") && line.take("switch") && line.take("lid");
    const std::uint64_t lid = has_lid ? line.number().value_or(0) : 0;
    while (!line.at_end() && !line.take("guid ")) line.word();
    const Guid guid(line.hexadecimal().value_or(0));
    if (!guid || line.at_end())
      return file_.fail("expected 'guid', the switch's GUID and its name");
    return open_table({.line = file_.line_number(), .top = Lid(top)}, guid, lid);
  }

  /// `Switch 0x00066a02e8001310`, in opensm.fdbs. That gives no range, and names no owner of a LID.
  Result<void> begin_fdb(Scanner line) {
    const Guid guid(line.take("Switch") ? line.hexadecimal().value_or(0) : 0);
    if (!guid) return file_.fail("expected 'Switch' and its GUID");
    if (!fabric_top_) fabric_top_ = topology_.top_lid();
    return open_table({.line = file_.line_number(), .top = *fabric_top_, .has_range = false}, guid,
                      0);
  }

  Result<void> open_table(const Table& table, Guid guid, std::uint64_t lid) {
    end_table();
    ++table_count_;
    is_passed_over_ = false;
    table_ = table;
    const std::optional<NodeIndex> node = find_switch(guid);
    if (!node) {
      strangers_.insert(guid);
      return {};
    }
    top_ = std::max(top_, table_->top);
    table_->row = &rows_[topology_.node(*node).switch_index];
    const std::size_t padded =
        (table.top.value / ForwardingTables::kBlockSize + 1) * ForwardingTables::kBlockSize;
    table_->row->resize(std::max(table_->row->size(), padded), kNoRoute);
    return lid <= kLastUnicastLid.value && lid != 0 ? claim({*node, 0}, Lid(lid)) : Result<void>();
  }

  std::optional<NodeIndex> find_switch(Guid guid) const {
    std::optional<NodeIndex> node = topology_.find(guid);
    const auto port = by_port_guid_.find(guid);
    if (!node && port != by_port_guid_.end()) node = port->second.node;
    return node && topology_.node(*node).is_switch() ? node : std::nullopt;
  }

  /// `0x0002 019 : (Switch portguid 0x00066a00eb002cb2: 'spine1')`, or `0x0002 : 019 : 02 : yes`
  Result<void> read_entry(Scanner line) {
    constexpr std::size_t kWholeEntryChars = 10;
    // The tools pad their numbers, so a shorter entry has been cut, unless it is not the first.
    const bool is_whole =
        line.rest().size() >= kWholeEntryChars || std::exchange(is_unpadded_, true);
    const std::uint64_t lid = line.hexadecimal().value_or(UINT64_MAX);
    const bool is_fdb = table_ && !table_->has_range && line.take(":");
    const std::uint64_t port =
        is_fdb && line.take("UNREACHABLE") ? kNoRoute : line.decimal().value_or(UINT64_MAX);
    if (!table_) {
      if (port == UINT64_MAX) return {};
      return file_.fail("this entry is in no table. Is a 'Unicast lids' line missing above it?");
    }
    if (port > kNoRoute || !(line.at_end() || line.sees(":") || line.sees("#"))) {
      return file_.fail("expected a LID and a port from 0 to 255, such as 0x0002 019");
    }
    if (lid > table_->top.value) {
      if (is_fdb) return {};
      return file_.fail("LID {:#06x} is above the range that line {} gives", lid, table_->line);
    }
    ++table_->entries;
    if (is_whole) table_->highest_whole_entry = std::max(table_->highest_whole_entry, Lid(lid));
    highest_entry_ = std::max(highest_entry_, Lid(lid));
    if (table_->row == nullptr) return {};

    PortNumber& entry = (*table_->row)[lid];
    if (entry != kNoRoute && entry != port) {
      return file_.fail("LID {:#06x} goes to port {} here, but to port {} earlier in the file", lid,
                        port, entry);
    }
    entry = static_cast<PortNumber>(port);
    if (line.at_end() || lid == 0 || named_owner_[lid] || !line.until("portguid")) return {};
    const Guid guid(line.hexadecimal().value_or(0));
    if (line.at_end()) return {};  // the GUID may have been cut
    named_owner_[lid] = guid;
    const auto owner = by_port_guid_.find(guid);
    return owner == by_port_guid_.end() ? Result<void>() : claim(owner->second, Lid(lid));
  }

  /// The tables say that `lid` belongs to `endport`.
  Result<void> claim(PortRef endport, Lid lid) {
    Port& port = numbering_.port(endport);
    if (!port.lid) port = {.guid = port.guid, .peer = port.peer, .lid = lid, .rate = port.rate};
    const auto offset = static_cast<unsigned>(lid.value - port.lid.value);
    if (offset < (1U << port.lmc)) return {};
    // Neither `ibnetdiscover -p` nor a file without LIDs shows a port's LMC. Its range is aligned,
    // and the tables name its LIDs in order.
    constexpr unsigned kMostLidsPerPort = 128;
    const bool doubles_range = offset == (1U << port.lmc) && offset < kMostLidsPerPort &&
                               port.lid.value % (2 * offset) == 0;
    if (doubles_range && named_owner_[port.lid.value] == port.guid) {
      ++port.lmc;
      return {};
    }
    return file_.fail(
        "{} has LID {} here, but LID {} in the fabric. Save the fabric and its tables together.",
        topology_.name(endport), lid, port.lid);
  }

  /// For a table without a last line. Scripts write none, nor does ibroute when it fails to read
  /// past the top.
  void end_table() {
    if (!table_) return;
    table_->end_line = file_.line_number();
    if (table_->highest_whole_entry < table_->top) short_tables_.push_back(*table_);
    table_.reset();
  }

  /// A header's range may exceed the LIDs in use. A table must reach the last of those, or else go
  /// as far as the other tables do.
  Result<void> expect_no_cut() const {
    Lid in_use = topology_.top_lid();
    if (table_count_ > 1) {
      in_use = in_use ? std::min(in_use, highest_entry_) : highest_entry_;
    } else if (!in_use) {
      in_use = Lid(std::min<std::size_t>(topology_.endports().size(), kLastUnicastLid.value));
    }
    for (const Table& table : short_tables_) {
      if (table.highest_whole_entry >= in_use) continue;
      return file_.fail_at(
          table.end_line,
          "the table that starts on line {} stops at LID {} of {}. Is it cut short?", table.line,
          table.highest_whole_entry, std::min(table.top, in_use));
    }
    return {};
  }

  /// Frees each row as it goes, so that the tables are never in memory twice.
  ForwardingTables take_tables() {
    const std::size_t size = ForwardingTables(0, top_).block_count() * ForwardingTables::kBlockSize;
    std::vector<TableRow> rows;
    rows.reserve(rows_.size());
    for (std::vector<PortNumber>& row : rows_) rows.emplace_back(size, std::exchange(row, {}));
    return {std::move(rows), top_};
  }

  Result<void> expect_every_table() const {
    const auto is_empty = [](const std::vector<PortNumber>& row) { return row.empty(); };
    const std::size_t missing = std::ranges::count_if(rows_, is_empty);
    const std::size_t line = std::max<std::size_t>(file_.line_number(), 1);
    if (missing == 0) return {};
    if (missing == rows_.size() && strangers_.empty()) {
      return file_.fail_at(line,
                           "the file ends without a forwarding table. Expected the output of "
                           "dump_fts or ibroute, an opensm-lfts.dump or an opensm.fdbs.");
    }
    const NodeIndex first =
        topology_.switches()[std::ranges::find_if(rows_, is_empty) - rows_.begin()];
    return file_.fail_at(
        line, "the file ends without a table for {}{}. Is it cut short, or from another fabric?",
        topology_.name(first),
        missing > 1 ? " and " + count_of(missing - 1, "other switch", "other switches") : "");
  }

  const LineReader& file_;
  const Topology& topology_;
  TopologyBuilder numbering_;
  tsl::robin_map<Guid, PortRef> by_port_guid_;
  std::vector<std::vector<PortNumber>> rows_;
  std::vector<Guid> named_owner_;  // by LID, once an entry has told whose it is
  tsl::robin_set<Guid> strangers_;
  std::optional<Table> table_;
  std::vector<Table> short_tables_;  // they have no last line, and stop before their range does
  std::size_t table_count_ = 0;
  Lid top_;
  Lid highest_entry_;
  std::optional<Lid> fabric_top_;
  bool is_unpadded_ = false;
  bool is_passed_over_ = false;
  bool may_omit_top_ = false;
};

}  // namespace

Result<SavedTables> load_tables(const std::string& path, const Topology& topology) {
  Result<LineReader> file = LineReader::open(path, kMaxTableFileBytes);
  if (!file) return fail(file);
  const bool is_far = equal_ignoring_case(std::filesystem::path(path).extension().string(), ".far");
  return (is_far ? read_far : read_tables)(std::move(*file), topology);
}

Result<PortGroups> load_groups(const std::string& path, const Topology& topology) {
  Result<LineReader> file = LineReader::open(path, kMaxTableFileBytes);
  if (!file) return fail(file);
  return read_groups(std::move(*file), topology);
}

Result<SavedTables> read_tables(LineReader file, const Topology& topology) {
  TableReader reader(file, topology);
  while (const auto line = file.next()) {
    if (const auto read = reader.read(*line); !read) return fail(read);
  }
  if (const auto whole = file.status(); !whole) return fail(whole);
  return std::move(reader).finish();
}

}  // namespace weft::fabric
