#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "weft/discover/survey.hpp"
#include "weft/fabric/forwarding_tables.hpp"

namespace weft::discover {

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
  void read_block(SwitchIndex index, std::size_t block);

  Done done_;
  LiveFabric fabric_;
  std::vector<bool> unreadable_;  // by switch
  Courier courier_;
  Survey survey_;
};

}  // namespace weft::discover
