#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "weft/app/sm/command.hpp"
#include "weft/base/lifetime.hpp"
#include "weft/daemon/daemon.hpp"
#include "weft/host/event_loop.hpp"
#include "weft/http/server.hpp"

namespace weft::app {

/// What lets an operator see a daemon that stays up: the owner's socket, the page, and the
/// tenant API. Destroy it before the daemon.
class OpsService {
 public:
  /// `state_folder` is locked; or empty, for no socket.
  static Result<std::unique_ptr<OpsService>> open(const OpsFlags& flags,
                                                  const std::string& state_folder,
                                                  daemon::Daemon& daemon, Connection& connection);
  ~OpsService();

 private:
  using LoopWork = std::function<void(console::Executor::Done)>;

  OpsService(std::string state_folder, daemon::Daemon& daemon, Connection& connection)
      : state_folder_(std::move(state_folder)),
        daemon_(daemon),
        loop_(connection.loop()),
        has_local_ports_(connection.simulated_network() == nullptr) {}

  Result<void> serve_readers(const OpsFlags& flags);
  void serve_owner();
  Result<void> serve_api(const ApiFlags& flags);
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
  daemon::Daemon& daemon_;
  host::EventLoop& loop_;
  console::Console& console_ = daemon_.console();
  bool has_local_ports_;
  TimePoint next_look_;  // of the readers' thread
  Lifetime lifetime_;

  // A command is judged by what the one before it has left, unless it changes partitions.
  std::mutex command_mutex_;

  // For the owner's threads, while they wait for the loop.
  std::mutex mutex_;
  std::condition_variable finished_;
  bool closing_ = false;

  std::unique_ptr<http::Server> readers_;
  std::unique_ptr<http::Server> owner_;
  std::unique_ptr<http::Server> api_;
};

}  // namespace weft::app
