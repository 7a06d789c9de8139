#pragma once

#include <map>
#include <tuple>

#include "weft/base/scanner.hpp"
#include "weft/fabric/format.hpp"
#include "weft/fabric/link_list.hpp"

namespace weft::fabric {

/// Reads the output of iblinkinfo, with or without -l. It has no node GUID for an adapter, which
/// goes by the GUID of its first port.
class LinkInfoFormat final : public Format {
 public:
  explicit LinkInfoFormat(const LineReader& file) : file_(file), links_(file) {}

  std::string_view name() const override { return "the output of iblinkinfo"; }
  bool recognises(std::string_view line) const override;
  Result<void> read(std::string_view line) override;
  Result<const Records*> finish() override;

 private:
  /// What a line says of the far end: its GUID if it says that, or else its LID and description;
  /// and the number of its port.
  using Address = std::tuple<Guid, Lid, std::string, PortNumber>;

  struct Row {
    std::size_t line = 0;
    LinkList::End near;
    wire::LinkRate rate;
    Address far;
  };

  Result<void> read_heading(Scanner line);
  Result<LinkList::End> read_near_end(Scanner line);

  const LineReader& file_;
  LinkList links_;
  std::optional<Node> heading_;  // the node whose ports follow
  std::vector<Row> rows_;
};

}  // namespace weft::fabric
