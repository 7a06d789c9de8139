#include "weft/app/live/surveyed_fabric.hpp"

#include "weft/app/config/key_import.hpp"
#include "weft/discover/survey.hpp"

namespace weft::app {

Result<SurveyedFabric> SurveyedFabric::survey(const LiveOptions& options) {
  const Result<SurveyKeys> keys = SurveyKeys::read(options.key_file);
  if (!keys) return fail(keys);
  SurveyedFabric live;
  auto connection = Connection::open(options.connection, Pace::one_shot);
  if (!connection) return fail(connection);
  live.connection_ = std::move(*connection);
  mad::Port& port = live.connection_->port();
  auto client = mad::SmpClient::open(port, live.connection_->scheduler());
  if (!client) return fail(client);
  live.client_ = std::move(*client);

  fmt::print(stderr, "Reading the fabric through {}...\n", live.connection_->port_name());
  Result<Inventory> inventory = live.await<Inventory>([&](auto done) {
    return discover::Survey(live.client(), keys->source(port.status().gid.guid), nullptr, {}, done);
  });
  if (!inventory) return fail(inventory);
  live.snapshot_ = std::make_shared<const discover::Snapshot>(
      discover::assemble_snapshot(std::move(*inventory)));
  if (!live.topology().endports().empty()) return live;
  const std::vector<Fault>& faults = live.snapshot_->faults;
  return fail("{}", faults.empty()
                        ? "the local port has no link. Check its cable, or choose another with -g."
                        : faults.front().line());
}

}  // namespace weft::app
