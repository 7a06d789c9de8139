#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "weft/app/sim/command.hpp"
#include "weft/app/sim/preload.hpp"
#include "weft/app/sim/service.hpp"
#include "weft/fabric/load.hpp"

namespace weft::app {
namespace {

constexpr Duration kBringUpLimit = std::chrono::minutes(5);
constexpr Duration kManagerExitLimit = std::chrono::seconds(5);
constexpr int kSignalledStatus = 128;

/// Runs the manager, then the user's command, beside the server in this process.
class OneStepRun {
 public:
  OneStepRun(const SimRunOptions& options, std::string folder, std::string shim)
      : options_(options), folder_(std::move(folder)), shim_(std::move(shim)), limit_(loop_) {
    getrlimit(RLIMIT_NOFILE, &descriptor_limit_);
  }

  Outcome run();

 private:
  std::string socket() const { return folder_ + "/socket"; }
  Result<void> choose_nodes();
  Result<void> start_manager();
  void relay_manager_output();
  void start_command();
  pid_t spawn(Guid node, const std::vector<std::string>& command, int output);
  void on_signal(int number);
  void reap_children();
  void finish(Outcome outcome);

  const SimRunOptions& options_;
  std::string folder_;
  std::string shim_;
  rlimit descriptor_limit_{};
  host::EventLoop loop_;
  std::unique_ptr<SimService> service_;
  Guid manager_node_;
  Guid command_node_;
  pid_t manager_ = 0;
  pid_t command_ = 0;
  int manager_output_ = -1;
  std::unique_ptr<host::EventLoop::Watch> output_watch_;
  std::string early_output_;
  std::ofstream manager_log_;
  bool is_up_ = false;
  std::optional<Outcome> outcome_;
  mad::Timer limit_;
};

Outcome OneStepRun::run() {
  loop_.on_signal(SIGCHLD, [this] { reap_children(); });
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE}) {
    loop_.on_signal(number, [this, number] { on_signal(number); });
  }
  auto service = SimService::start(loop_, options_, socket());
  if (!service) return fail(service);
  service_ = std::move(*service);
  if (const Result<void> chosen = choose_nodes(); !chosen) return fail(chosen);
  if (const Result<void> started = start_manager(); !started) return fail(started);
  limit_.start(kBringUpLimit, [this] {
    fmt::print(stderr, "weft: the manager did not bring the fabric up in 5 minutes\n");
    finish(ExitStatus::fabric_fault);
  });

  loop_.run_until([this] { return outcome_ && manager_ == 0; });
  output_watch_.reset();
  close(manager_output_);
  return *outcome_;
}

Result<void> OneStepRun::choose_nodes() {
  const Topology& topology = service_->topology();
  const PortRef first = fabric::first_host_port(topology);
  if (!first) return fail("the fabric has no port for a manager");
  manager_node_ = command_node_ = topology.node(first.node).guid;
  if (options_.node.empty()) return {};
  const Result<NodeIndex> node = fabric::find_node(topology, options_.node);
  if (!node) return fail(node);
  command_node_ = topology.node(*node).guid;
  return {};
}

Result<void> OneStepRun::start_manager() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return fail("cannot make a pipe: {}", std::strerror(errno));
  manager_output_ = ends[0];
  auto watch = loop_.watch(ends[0], [this](host::EventLoop::Readiness) { relay_manager_output(); });
  if (!watch) return fail(watch);
  output_watch_ = std::move(*watch);
  manager_log_.open(folder_ + "/manager.log");

  std::error_code unreadable;
  const std::string self = std::filesystem::read_symlink("/proc/self/exe", unreadable);
  manager_ = spawn(manager_node_, {self, "sm"}, ends[1]);
  close(ends[1]);
  if (manager_ < 0) return fail("cannot start the manager: {}", std::strerror(errno));
  return {};
}

// The user sees what the manager says up to SUBNET UP. The rest would get in the command's way.
void OneStepRun::relay_manager_output() {
  std::array<char, 4096> buffer{};
  ssize_t count = 0;
  while (output_watch_ && (count = read(manager_output_, buffer.data(), buffer.size())) > 0) {
    manager_log_.write(buffer.data(), count).flush();
    if (is_up_) continue;
    std::fwrite(buffer.data(), 1, static_cast<std::size_t>(count), stderr);
    early_output_.append(buffer.data(), static_cast<std::size_t>(count));
  }
  if (count == 0) output_watch_.reset();
  if (is_up_ || outcome_ || early_output_.find("SUBNET UP") == std::string::npos) return;
  is_up_ = true;
  limit_.stop();
  start_command();
}

void OneStepRun::start_command() {
  std::vector<std::string> command = options_.command;
  if (command.empty()) {
    const char* shell = std::getenv("SHELL");
    command.emplace_back(shell && *shell ? shell : "/bin/sh");
    const Topology& topology = service_->topology();
    fmt::print(stderr,
               "This shell is on {}, in a simulated fabric of {}.\n"
               "Try ibstat, ibnetdiscover, weft check or weft sim do --help; exit ends it all.\n"
               "The manager's log is {}/manager.log.\n",
               topology.name(*topology.find(command_node_)), service_->describe(), folder_);
  }
  command_ = spawn(command_node_, command, -1);
  if (command_ < 0) finish(fail("cannot start {}: {}", command[0], std::strerror(errno)));
  service_->play_scenario();
}

/// With an `output`, the child runs in the background, out of reach of the terminal's signals.
pid_t OneStepRun::spawn(Guid node, const std::vector<std::string>& command, int output) {
  const pid_t child = fork();
  if (child != 0) return child;
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) std::signal(number, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, output >= 0 ? SIGTERM : SIGHUP);
  setrlimit(RLIMIT_NOFILE, &descriptor_limit_);
  if (output >= 0) {
    setpgid(0, 0);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
  }
  setenv("WEFT_SIM_DIR", folder_.c_str(), 1);
  exec_attached(shim_, socket(), node, command);
}

void OneStepRun::on_signal(int number) {
  if (number == SIGPIPE) return;
  if (command_ <= 0) {
    finish(static_cast<ExitStatus>(kSignalledStatus + number));
    return;
  }
  // A terminal has sent the command these two itself.
  const bool is_from_keyboard =
      (number == SIGINT || number == SIGQUIT) && tcgetpgrp(STDIN_FILENO) == getpgrp();
  if (!is_from_keyboard) kill(command_, number);
}

void OneStepRun::reap_children() {
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalledStatus + WTERMSIG(status);
    if (child == command_) {
      command_ = 0;
      finish(static_cast<ExitStatus>(code));
    } else if (child == manager_) {
      manager_ = 0;
      if (outcome_) continue;
      relay_manager_output();
      fmt::print(stderr, "weft: the manager has ended, with status {}\n", code);
      if (!is_up_) finish(ExitStatus::fabric_fault);
    }
  }
}

void OneStepRun::finish(Outcome outcome) {
  if (outcome_) return;
  outcome_ = std::move(outcome);
  if (manager_ > 0) kill(manager_, SIGTERM);
  limit_.start(kManagerExitLimit, [this] {
    if (manager_ > 0) kill(manager_, SIGKILL);
  });
}

}  // namespace

Outcome run_sim_run(const SimRunOptions& options) {
  Result<std::string> shim = find_shim();
  if (!shim) return fail(shim);
  std::error_code no_folder;
  const std::filesystem::path temporary = std::filesystem::temp_directory_path(no_folder);
  if (no_folder) return fail("TMPDIR is no usable folder: {}", no_folder.message());
  std::string folder = temporary / "weft-sim-XXXXXX";
  if (!mkdtemp(folder.data())) return fail("cannot make {}: {}", folder, std::strerror(errno));
  Outcome outcome = OneStepRun(options, folder, std::move(*shim)).run();
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  return outcome;
}

}  // namespace weft::app
