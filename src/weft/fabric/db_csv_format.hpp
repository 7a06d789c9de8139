#pragma once

#include <array>
#include <map>

#include "weft/fabric/csv.hpp"
#include "weft/fabric/format.hpp"
#include "weft/fabric/link_list.hpp"

namespace weft::fabric {

/// Reads the nodes, ports and links in ibdiagnet2's .db_csv. That file also has the M_Keys, so no
/// message quotes from it.
class DbCsvFormat final : public Format {
 public:
  explicit DbCsvFormat(const LineReader& file) : file_(file), links_(file) {}

  std::string_view name() const override { return "a .db_csv"; }
  bool recognises(std::string_view line) const override;
  Result<void> read(std::string_view line) override;
  Result<const Records*> finish() override;

 private:
  using Row = CsvReader::Row;
  using PortName = std::pair<Guid, PortNumber>;

  struct Section;
  struct Link {
    std::size_t line = 0;
    std::array<PortName, 2> ends;
  };

  static const Section* find_section(std::string_view name);
  Result<void> read_node(const Row& row);
  Result<void> read_port(const Row& row);
  Result<void> read_link(const Row& row);
  Result<PortName> read_port_name(const std::string& guid, const std::string& number) const;

  const LineReader& file_;
  LinkList links_;
  std::size_t start_line_ = 0;        // of the open section, or 0
  const Section* section_ = nullptr;  // if that is one of use
  std::optional<CsvReader> table_;
  std::map<PortName, Port> ports_;
  std::optional<std::vector<Link>> cables_;
};

}  // namespace weft::fabric
