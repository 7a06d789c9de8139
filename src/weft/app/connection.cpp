#include "weft/app/connection.hpp"

#include "weft/app/report/archive.hpp"
#include "weft/base/text.hpp"
#include "weft/fabric/load.hpp"
#include "weft/host/umad_port.hpp"

namespace weft::app {
namespace {

/// The endport on which to attach: the one with the GUID given, or else the node's first.
Result<PortRef> simulated_endport(const Topology& topology, const std::string& name) {
  if (name.empty()) {
    if (const PortRef first = fabric::first_host_port(topology)) return first;
    return fail("the fabric has no port to attach to");
  }
  const auto node = fabric::find_node(topology, name);
  if (!node) return fail(node);
  PortRef chosen;
  for (const PortRef endport : topology.endports()) {
    const bool named = parse_number(name) == topology.port(endport).guid.value;
    if (endport.node == *node && (!chosen || named)) chosen = endport;
  }
  if (!chosen) return fail("{} has no cable; choose another node", topology.name(*node));
  return chosen;
}

}  // namespace

Result<Guid> parse_port_guid(const std::string& text) {
  const auto guid =
      parse_number(text.starts_with("0x") || text.starts_with("0X") ? text : "0x" + text);
  if (!guid) return fail("\"{}\" is no port GUID; 'ibstat -p' lists them", printable(text));
  return Guid(*guid);
}

Result<std::unique_ptr<Connection>> Connection::open(const ConnectionOptions& options, Pace pace) {
  const bool simulated = !options.sim.empty();
  std::unique_ptr<Connection> connection(new Connection);
  if (!simulated || pace == Pace::stays_up) connection->loop_.emplace();
  auto opened = simulated ? connection->open_simulated(options) : connection->open_local(options);
  if (opened && !options.capture.empty()) opened = connection->start_capture(options.capture);
  if (!opened) return fail(opened);
  connection->port_->when_lost([self = connection.get()](const Error& why) {
    self->loss_ = why;
    self->stop();
  });
  return connection;
}

Result<void> Connection::open_local(const ConnectionOptions& options) {
  host::PortChoice choice{
      .device = options.device, .number = options.port, .for_manager = options.for_manager};
  if (!options.guid.empty()) {
    const Result<Guid> guid = parse_port_guid(options.guid);
    if (!guid) return fail(guid);
    choice.guid = *guid;
  }
  auto port = host::UmadPort::open(*loop_, choice);
  if (!port) return fail(port);
  port_name_ = to_string((*port)->local());
  port_ = std::move(*port);
  return {};
}

Result<void> Connection::open_simulated(const ConnectionOptions& options) {
  const auto replica = load_replica(options.sim);
  if (!replica) return fail(replica);
  const Topology& topology = replica->topology;
  const auto endport = simulated_endport(topology, options.node);
  if (!endport) return fail(endport);
  sim::NetworkOptions devices = options.rough ? sim::rough_profile() : sim::NetworkOptions();
  devices.seed = options.seed;
  devices.loss = options.loss;
  devices.real_time = loop_.has_value();
  network_ = std::make_unique<sim::Network>(topology, scheduler(), devices);
  replica->shape(*network_);
  port_ = network_->open_port(*endport);
  port_name_ = topology.name(*endport);
  return {};
}

Result<void> Connection::start_capture(const std::string& path) {
  auto file = CaptureFile::open(path, scheduler());
  if (!file) return fail(file);
  capture_file_ = std::move(*file);
  capturing_port_.emplace(*port_, scheduler(), CaptureFile::time_since_1970(),
                          capture_file_->sink());
  return {};
}

}  // namespace weft::app
