#pragma once

#include <memory>
#include <string>

#include "weft/app/connection.hpp"
#include "weft/base/text.hpp"
#include "weft/discover/snapshot.hpp"
#include "weft/mad/smp_client.hpp"

namespace weft::app {

struct LiveOptions {
  ConnectionOptions connection;
  std::string key_file;
};

/// A fabric that a command has surveyed, whoever manages it, and may go on to read.
class SurveyedFabric {
 public:
  /// Fails unless the local port has a link.
  static Result<SurveyedFabric> survey(const LiveOptions& options);

  Connection& connection() { return *connection_; }
  mad::SmpClient& client() { return *client_; }
  const std::shared_ptr<const discover::Snapshot>& snapshot() const { return snapshot_; }
  const Topology& topology() const { return snapshot_->topology; }

  /// Runs until the reader that `start` returns has called the function that `start` is given.
  template <class Value>
  Result<Value> await(const auto& start) {
    Result<Value> value = fail("the fabric was not read to its end");
    bool is_done = false;
    bool is_running = false;
    const auto reader = start([&](auto read) {
      value = std::move(read);
      is_done = true;
      if (is_running) connection_->stop();
    });
    is_running = !is_done;
    if (is_running) connection_->run();
    if (connection_->loss()) return tl::unexpected(*connection_->loss());
    return value;
  }

 private:
  SurveyedFabric() = default;

  std::unique_ptr<Connection> connection_;
  std::unique_ptr<mad::SmpClient> client_;
  std::shared_ptr<const discover::Snapshot> snapshot_;
};

}  // namespace weft::app
