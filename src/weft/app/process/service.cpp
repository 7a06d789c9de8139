#include "weft/app/process/service.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef WEFT_HAS_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "weft/app/exit_status.hpp"
#include "weft/base/text.hpp"

namespace weft::app {
namespace {

void tell_systemd([[maybe_unused]] const std::string& news) {
#ifdef WEFT_HAS_SYSTEMD
  sd_notify(0, news.c_str());
#endif
}

/// Zero if there is no watchdog.
Duration watchdog_limit() {
#ifdef WEFT_HAS_SYSTEMD
  if (std::uint64_t limit = 0; sd_watchdog_enabled(0, &limit) > 0) {
    return std::chrono::microseconds(limit);
  }
#endif
  return {};
}

void feed_watchdog(mad::Timer& heartbeat, Duration interval) {
  tell_systemd("WATCHDOG=1");
  heartbeat.start(interval, [&heartbeat, interval] { feed_watchdog(heartbeat, interval); });
}

std::string_view status_after(sm::SweepReport::Outcome outcome) {
  using enum sm::SweepReport::Outcome;
  switch (outcome) {
    case up: return "Subnet up";
    case partly_up: return "Subnet partly up";
    case unfinished: return "Sweeping";
    case failed: return "The subnet cannot be managed";
    case standing_by: return "Standing by";
  }
  return {};
}

[[noreturn]] void exit_as_child_starts(pid_t child, int pipe) {
  if (char ready = 0; read(pipe, &ready, 1) == 1) _exit(0);
  int status = 0;
  waitpid(child, &status, 0);
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : static_cast<int>(ExitStatus::bad_input));
}

}  // namespace

Result<std::unique_ptr<Service>> Service::begin(bool in_background, const std::string& pid_file) {
  std::unique_ptr<Service> service(new Service);
  Result<void> done;
  if (in_background) done = service->detach();
  if (done && !pid_file.empty()) done = service->claim_pid_file(pid_file);
  if (!done) return fail(done);
  return service;
}

Service::~Service() {
  if (!pid_file_.empty()) unlink(pid_file_.c_str());
  if (pid_lock_ >= 0) close(pid_lock_);
  if (parent_ >= 0) close(parent_);
}

Result<void> Service::detach() {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) return fail("cannot go into the background: {}", std::strerror(errno));
  close(ends[child == 0 ? 0 : 1]);
  if (child != 0) exit_as_child_starts(child, ends[0]);
  parent_ = ends[1];
  setsid();
  return {};
}

// The lock tells a running manager's file from one that a crash left behind.
Result<void> Service::claim_pid_file(const std::string& path) {
  pid_lock_ = open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
  if (pid_lock_ >= 0 && flock(pid_lock_, LOCK_EX | LOCK_NB) != 0) {
    return fail("another manager is using the PID file {}. Stop it, or name another file.", path);
  }
  const std::string line = fmt::format("{}\n", getpid());
  if (pid_lock_ < 0 || ftruncate(pid_lock_, 0) != 0 ||
      write(pid_lock_, line.data(), line.size()) != std::ssize(line)) {
    return fail("cannot write the PID file {}: {}", path, std::strerror(errno));
  }
  pid_file_ = path;
  return {};
}

void Service::announce_ready(mad::Timer& heartbeat) {
  tell_systemd("READY=1");
  if (const Duration limit = watchdog_limit(); limit > Duration()) {
    feed_watchdog(heartbeat, limit / 3);
  }
  if (parent_ < 0) return;
  if (const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC); nothing >= 0) {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
    close(nothing);
  }
  std::ignore = write(parent_, "+", 1);
  close(std::exchange(parent_, -1));
}

std::optional<Duration> Service::announce_port_loss() {
  tell_systemd("STATUS=The port has gone; waiting for it");
  const Duration limit = watchdog_limit();
  return limit > Duration() ? std::optional(limit / 2) : std::nullopt;
}

void Service::on_sweep(const sm::SweepReport& report) {
  tell_systemd(fmt::format("STATUS={}; {} open", status_after(report.outcome),
                           count_of(report.faults.size(), "fault")));
}

}  // namespace weft::app
