#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "weft/app/connection.hpp"
#include "weft/app/ops/flags.hpp"
#include "weft/base/lifetime.hpp"
#include "weft/console/executor.hpp"
#include "weft/console/publisher.hpp"
#include "weft/fabric/multicast_groups.hpp"
#include "weft/host/event_loop.hpp"
#include "weft/http/server.hpp"

namespace weft::app {

/// What lets an operator see a daemon that stays up: the owner's socket, the page, and the
/// tenant API. Destroy it before the daemon.
class OpsService {
 public:
  /// A manager or a monitor.
  struct Subject {
    console::Publisher& publisher;
    Log& log;
    std::function<void(const console::Command&, console::Executor::Done)> execute;
    std::function<fabric::MulticastGroups()> groups;  // null if it does not know them
  };

  /// `state_folder` is locked; or empty, for no socket.
  static Result<std::unique_ptr<OpsService>> open(const OpsFlags& flags,
                                                  const std::string& state_folder, Subject subject,
                                                  Connection& connection);
  ~OpsService();

  /// The fabric to show while the manager stands by, or null.
  void show_map(std::shared_ptr<const console::Board> map);

 private:
  using LoopWork = std::function<void(console::Executor::Done)>;

  OpsService(std::string state_folder, Subject subject, Connection& connection)
      : state_folder_(std::move(state_folder)),
        subject_(std::move(subject)),
        loop_(connection.loop()),
        has_local_ports_(connection.simulated_network() == nullptr) {}

  Result<void> serve_readers(const OpsFlags& flags);
  void serve_owner();
  Result<void> serve_api(const ApiFlags& flags);
  console::Answer answer_reader(const console::Request& request);
  console::Answer answer_owner(const console::Request& request);
  console::Answer answer_command(const console::Request& request);
  console::Answer answer_api(const console::Request& request);
  /// Calls `first` on the loop, and returns once the board shows all that is known.
  Result<void> catch_up(const mad::Task& first = [] {});
  console::CommandOutcome execute(const console::Command& command);
  /// Nothing polls sysfs: the machine's other ports are looked at when somebody asks for the
  /// status.
  void look_at_ports_soon();
  console::CommandOutcome run_on_loop(const LoopWork& work, std::chrono::seconds patience);

  std::string state_folder_;
  Subject subject_;
  host::EventLoop& loop_;
  console::Publisher& publisher_ = subject_.publisher;
  bool has_local_ports_;
  TimePoint next_look_;  // of the readers' thread
  Lifetime lifetime_;

  // A command is judged by what the one before it has left, unless it changes partitions.
  std::mutex command_mutex_;

  // For the owner's threads, while they wait for the loop.
  std::mutex mutex_;
  std::condition_variable finished_;
  bool closing_ = false;
  std::shared_ptr<const console::Board> map_;

  std::unique_ptr<http::Server> readers_;
  std::unique_ptr<http::Server> owner_;
  std::unique_ptr<http::Server> api_;
};

}  // namespace weft::app
