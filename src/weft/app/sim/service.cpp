#include "weft/app/sim/service.hpp"

#include <sys/resource.h>

#include <functional>

#include "weft/app/report/archive.hpp"

namespace weft::app {
namespace {

/// Each open device of each client takes a descriptor here.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Duration from_microseconds(double count) {
  return Duration(static_cast<Duration::rep>(count * 1000));
}

sim::NetworkOptions network_options(const SimFabricOptions& given) {
  sim::NetworkOptions options =
      given.rough ? sim::rough_profile()
                  : sim::NetworkOptions{.smp_time = std::chrono::microseconds(1), .smp_queue = 64};
  options.seed = given.seed;
  options.loss = given.loss;
  options.blank = given.blank;
  options.real_time = true;
  options.smp_queue = given.smp_queue.value_or(options.smp_queue);
  options.limits_requests = options.limits_requests || given.limits_requests;
  if (given.smp_microseconds) options.smp_time = from_microseconds(*given.smp_microseconds);
  if (given.sysfs_microseconds) options.sysfs_time = from_microseconds(*given.sysfs_microseconds);
  return options;
}

}  // namespace

Result<std::unique_ptr<SimService>> SimService::start(host::EventLoop& loop,
                                                      const SimFabricOptions& options,
                                                      const std::string& socket) {
  const Result<report::Replica> replica = load_replica(options.fabric);
  if (!replica) return fail(replica);
  std::unique_ptr<SimService> service(
      new SimService(loop, replica->topology, network_options(options)));
  replica->shape(service->network_);

  if (!options.scenario.empty()) {
    Result<LineReader> lines = LineReader::open(options.scenario, sim::kMaxScenarioBytes);
    if (!lines) return fail(lines);
    Result<sim::Scenario> scenario = service->console_.read_scenario(std::move(*lines));
    if (!scenario) return fail(scenario);
    service->scenario_ = std::move(*scenario);
  }
  if (options.hosts) service->console_.stage().hosts.start({.seed = options.seed});
  allow_many_descriptors();
  if (const Result<void> listening = service->server_.listen(socket); !listening) {
    return fail(listening);
  }
  // Only now, lest a second server on the same socket empty the first one's file.
  if (!options.capture.empty()) {
    if (const auto started = service->start_capture(options.capture, loop); !started)
      return fail(started);
  }
  return service;
}

Result<void> SimService::start_capture(const std::string& path, mad::Scheduler& scheduler) {
  auto file = CaptureFile::open(path, scheduler);
  if (!file) return fail(file);
  capture_file_ = std::move(*file);
  network_.observe_mads(std::bind_front(
      &mad::CaptureWriter::write,
      mad::CaptureWriter(scheduler, CaptureFile::time_since_1970(), capture_file_->sink())));
  return {};
}

SimService::SimService(host::EventLoop& loop, const Topology& topology,
                       const sim::NetworkOptions& options)
    : network_(topology, loop, options),
      console_(network_, loop, log_),
      server_(loop, network_, console_, log_) {}

std::string SimService::describe() const {
  const std::size_t switches = topology().switches().size();
  return fmt::format("{} and {}", count_of(switches, "switch", "switches"),
                     count_of(topology().nodes().size() - switches, "adapter"));
}

void SimService::play_scenario() { console_.play(std::move(scenario_)); }

}  // namespace weft::app
