#pragma once

#include "weft/diag/stock.hpp"
#include "weft/discover/courier.hpp"
#include "weft/discover/snapshot.hpp"
#include "weft/mad/client.hpp"

namespace weft::diag {

/// Asks every device for its Stock, with Gets alone. Each is asked one thing at a time, and one
/// that ignores a question is not asked it again for its other ports.
class StockReader {
 public:
  using Done = std::function<void(Stock)>;

  /// The snapshot must outlive it. Reading the plugs takes long: each has only a slow serial bus.
  StockReader(mad::Port& port, mad::SmpClient& client, const discover::Snapshot& snapshot,
              bool reads_plugs, Done done);

 private:
  void read_next_firmware();
  /// These go on with the node's next ports.
  void read_fec(PortRef port);
  void read_plug(PortRef port);
  /// The next port of that node that has a cable and can be asked; false if there is none.
  PortRef next_cabled(PortRef port) const;

  const Topology& topology_;
  const Inventory& inventory_;
  Stock stock_;
  NodeIndex next_for_firmware_ = 0;
  discover::Courier courier_;
  std::unique_ptr<mad::Client> vendor_client_;  // null if the port has no room for it
};

}  // namespace weft::diag
