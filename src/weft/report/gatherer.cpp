#include "weft/report/gatherer.hpp"

#include "weft/base/text.hpp"
#include "weft/report/trials.hpp"

namespace weft::report {

Result<std::unique_ptr<Gatherer>> Gatherer::start(mad::Port& port, mad::Scheduler& scheduler,
                                                  std::unique_ptr<discover::KeySource> keys,
                                                  Done done) {
  std::unique_ptr<Gatherer> gatherer(new Gatherer(port, std::move(done)));
  auto client = mad::SmpClient::open(gatherer->port_, scheduler);
  if (!client) return fail(client);
  gatherer->client_ = std::move(*client);
  gatherer->started_ = scheduler.now();
  gatherer->reader_.emplace(*gatherer->client_, std::move(keys),
                            std::bind_front(&Gatherer::on_fabric, gatherer.get()));
  return gatherer;
}

void Gatherer::on_fabric(Result<discover::LiveFabric> live) {
  if (live && live->snapshot.topology.endports().empty())
    live = fail("the local port reaches no other. Check its cable, or choose another with -g.");
  if (!live) return std::exchange(done_, nullptr)(fail(live));

  const mad::SmpCounters sent = client_->counters();
  evidence_.path = {.window = client_->window(),
                    .gets = sent.gets,
                    .retries = sent.retries,
                    .timeouts = sent.timeouts,
                    .busy_answers = port_.count(),
                    .time = client_->scheduler().now() - started_};
  evidence_.topology = std::move(live->snapshot.topology);
  evidence_.tables = std::move(live->tables);
  for (const Fault& fault : live->snapshot.faults) evidence_.faults.push_back(fault.line());
  evidence_.devices.resize(evidence_.topology.nodes().size());
  inventory_ = std::move(live->snapshot.inventory);

  for (const PortRef endport : evidence_.topology.endports()) {
    DeviceEvidence& device = evidence_.devices[endport.node];
    if (device.capacities || !inventory_.answers(endport) || !inventory_.port(endport).read)
      continue;
    note_capabilities(inventory_, endport, device);
    agents_.push_back(endport);
  }
  stopwatch_.emplace(*client_, port_);
  time_device(0);
}

void Gatherer::time_device(std::size_t nth) {
  if (nth == agents_.size()) return try_devices();
  const PortRef endport = agents_[nth];
  const fabric::PortRecord& port = inventory_.port(endport);
  // Without a port GUID, so that no question of who it is adds to the time.
  Stopwatch::Subject subject{.directed = {*inventory_.path_to(endport), port.m_key},
                             .node = evidence_.topology.node(endport.node),
                             .port = endport.number};
  if (inventory_.port(inventory_.local).is_active() && inventory_.carries_traffic(endport) &&
      is_unicast(port.info.lid())) {
    subject.by_lid.emplace(port.info.lid(), port.m_key).is_hasty = true;
  }
  stopwatch_->time(std::move(subject), evidence_.devices[endport.node],
                   [this, nth] { time_device(nth + 1); });
}

void Gatherer::try_devices() {
  courier_.emplace(*client_);
  courier_->for_each_of(agents_, [this](PortRef endport) {
    try_assumptions(*courier_, endport, inventory_, evidence_.devices[endport.node]);
  });
  courier_->then([this] { std::exchange(done_, nullptr)(std::move(evidence_)); });
}

}  // namespace weft::report
