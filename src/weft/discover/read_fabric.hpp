#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "weft/discover/survey.hpp"
#include "weft/fabric/forwarding_tables.hpp"

namespace weft::discover {

struct FoundTables {
  ForwardingTables tables;
  /// The switches that do not answer, or whose table could not be read to its end.
  std::set<SwitchIndex> unread;
  std::vector<Fault> faults;
};

/// Queues the reading of every switch's unicast table. `done` is as for Courier::then().
void read_unicast_tables(Courier& courier, const Snapshot& snapshot,
                         std::function<void(FoundTables)> done);

struct LiveFabric {
  /// Its faults include the tables that could not be read.
  Snapshot snapshot;
  ForwardingTables tables;
};

/// Reads a fabric and its unicast tables, whoever manages it, and writes nothing.
class FabricReader {
 public:
  using Done = std::function<void(Result<LiveFabric>)>;

  /// Starts at once. `done` may destroy the reader.
  FabricReader(mad::SmpClient& client, std::unique_ptr<KeySource> keys, Done done);

 private:
  void read_tables();

  Done done_;
  Snapshot snapshot_;
  Courier courier_;
  Survey survey_;
};

}  // namespace weft::discover
