#pragma once

#include "console/watched_fabric.hpp"
#include "weft/monitor/monitor.hpp"

namespace weft::monitor {

using namespace std::chrono_literals;
using console::Json;

/// A managed fabric, and a monitor on another of its hosts.
struct MonitoredFabric : console::WatchedFabric {
  using WatchedFabric::WatchedFabric;

  void watch(std::string_view from = "node5 mlx5_0") {
    bool is_watching = false;
    options.files.keys = [this] { return std::make_unique<discover::OneKey>(key); };
    options.read_files = [this] { return options.files; };
    options.wall_clock = [this] { return now(); };
    options.on_watching = [&] { is_watching = true; };
    monitor.reset();
    monitor_port = network.open_port(port(from));
    monitor = Monitor::open({*monitor_port, clock, store, log}, options).value();
    EXPECT_TRUE(clock.run_until([&] { return is_watching; }, 2min));
  }

  std::shared_ptr<const console::View> seen() const { return monitor->publisher().board().view(); }

  /// As findings() has them.
  std::string seen_findings() const { return describe_findings(*seen()); }

  std::string tell(const std::string& topic, console::Query query = {}) const {
    return console::whole_text(
        answer_question(monitor->publisher().board(),
                        {"GET", std::string(console::kApiPath) + topic, std::move(query)}, now())
            .body);
  }

  Secret key;
  MonitorOptions options;
  test::MemoryStore store;
  test::RecordingLog log;
  std::unique_ptr<mad::Port> monitor_port;
  std::unique_ptr<Monitor> monitor;
};

}  // namespace weft::monitor
