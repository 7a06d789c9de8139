#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "weft/discover/read_fabric.hpp"
#include "weft/report/stopwatch.hpp"

namespace weft::report {

/// Reads a fabric, times its devices and tests them, whoever manages it. It sends only Gets.
class Gatherer {
 public:
  using Done = std::function<void(Result<Evidence>)>;

  /// `done` is never called from within this. It may destroy the gatherer.
  static Result<std::unique_ptr<Gatherer>> start(mad::Port& port, mad::Scheduler& scheduler,
                                                 std::unique_ptr<discover::KeySource> keys,
                                                 Done done);

 private:
  Gatherer(mad::Port& port, Done done) : port_(port), done_(std::move(done)) {}

  void on_fabric(Result<discover::LiveFabric> live);
  void time_device(std::size_t nth);
  void try_devices();

  BusyCounter port_;
  Done done_;
  TimePoint started_;
  Evidence evidence_;
  Inventory inventory_;
  std::vector<PortRef> agents_;  // an endport of each node that answers
  std::unique_ptr<mad::SmpClient> client_;
  std::optional<discover::FabricReader> reader_;
  std::optional<Stopwatch> stopwatch_;
  std::optional<discover::Courier> courier_;
};

}  // namespace weft::report
