#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "weft/app/connection.hpp"
#include "weft/app/ops_flags.hpp"
#include "weft/console/console.hpp"
#include "weft/fabric/multicast_groups.hpp"
#include "weft/host/event_loop.hpp"
#include "weft/http/server.hpp"

namespace weft::app {

/// Passes lines on, and shows them to a console while there is one.
class ObservedLog final : public Log {
 public:
  explicit ObservedLog(Log& next) : next_(next) {}

  Log& next() { return next_; }
  void show_to(console::Console* console) { console_ = console; }
  void write(Severity severity, std::string_view line) override;

 private:
  Log& next_;
  console::Console* console_ = nullptr;
};

/// What lets an operator see a manager that stays up: its console, the owner's socket, and the
/// page. Destroy it before the manager.
class OpsService {
 public:
  struct Parts {
    sm::Manager& manager;
    Connection& connection;  // in real time
    sm::Store& store;
    ObservedLog& log;
    std::string state_folder;  // locked; or empty, for no socket
    fabric::GroupRegistry& groups;
    std::function<void(console::OnOutcome)> reload_policy;
    std::function<std::vector<std::string>()> options_awaiting_restart;
  };

  static Result<std::unique_ptr<OpsService>> open(const OpsFlags& flags, Parts parts);
  ~OpsService();

  /// Reads the node name map and the policy again. If either is at fault, nothing changes.
  void reload(const console::OnOutcome& done);

 private:
  using LoopWork = std::function<void(console::OnOutcome)>;

  OpsService(const OpsFlags& flags, Parts parts);

  void adopt_names(Result<diag::NodeNames> names);
  Result<void> serve_readers();
  void serve_owner();
  console::Answer answer_owner(const console::Request& request);
  Result<void> run_on_loop(const LoopWork& work, std::chrono::seconds patience);

  OpsFlags flags_;
  Parts parts_;
  host::EventLoop& loop_;
  console::Console console_;

  // A command is judged by what the one before it has left.
  std::mutex command_mutex_;

  // For the owner's threads, while they wait for the loop.
  std::mutex mutex_;
  std::condition_variable finished_;
  bool closing_ = false;

  std::unique_ptr<http::Server> readers_;
  std::unique_ptr<http::Server> owner_;
};

}  // namespace weft::app
