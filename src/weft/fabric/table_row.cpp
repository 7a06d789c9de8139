#include "weft/fabric/table_row.hpp"

#include "weft/wire/tables.hpp"

namespace weft::fabric {

TableRow::TableRow(std::size_t size, std::span<const PortNumber> start)
    : ports_(new PortNumber[size]), size_(size) {
  PortNumber* const rest = std::copy_n(start.data(), std::min(size, start.size()), ports_.get());
  std::fill(rest, ports_.get() + size, wire::kNoRoute);
}

}  // namespace weft::fabric
