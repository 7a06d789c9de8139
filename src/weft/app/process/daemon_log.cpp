#include "weft/app/process/daemon_log.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "weft/app/process/write_access.hpp"
#include "weft/console/formats.hpp"

namespace weft::app {
namespace {

bool is_standard_output(const std::string& path) { return path == "stdout" || path == "-"; }

bool is_standard_stream(const std::string& path) {
  return path.empty() || path == "stderr" || is_standard_output(path);
}

/// systemd names the stream that it reads, so that one redirected elsewhere can be told from it.
bool leads_to_journal(FILE* stream) {
  const char* named = std::getenv("JOURNAL_STREAM");
  struct stat file{};
  return named != nullptr && fstat(fileno(stream), &file) == 0 &&
         fmt::format("{}:{}", file.st_dev, file.st_ino) == named;
}

}  // namespace

int DaemonLog::foresee_error(const std::string& path) {
  return is_standard_stream(path) ? 0 : foresee_file_error(path);
}

Result<void> DaemonLog::open(const std::string& path) {
  if (is_standard_stream(path)) {
    stream_ = is_standard_output(path) ? stdout : stderr;
    file_.reset();
    return {};
  }
  FILE* file = std::fopen(path.c_str(), "ae");
  if (!file)
    return fail("cannot write the log {}: {}. Name another with -f.", path, std::strerror(errno));
  file_.reset(stream_ = file);
  return {};
}

void DaemonLog::reopen_on_signal(Connection& connection, const std::string& path) {
  connection.on_signal(SIGUSR1, [this, path] {
    if (const auto opened = open(path); !opened) warning("{}", opened.error().message);
  });
}

void DaemonLog::write(Severity severity, std::string_view line) {
  if (severity == Severity::progress) {
    // A simulated second can pass in an instant.
    const auto now = std::chrono::steady_clock::now();
    if (now - last_progress_ < std::chrono::milliseconds(900)) return;
    last_progress_ = now;
  }
  const char* label = severity == Severity::warning ? "warning: "
                      : severity == Severity::error ? "error: "
                                                    : "";
  FILE* stream = severity == Severity::progress ? stderr : stream_;
  const char* priority = severity == Severity::warning ? "<4>"
                         : severity == Severity::error ? "<3>"
                                                       : "<6>";
  const std::string start =
      leads_to_journal(stream) ? priority : console::clock_time(std::time(nullptr)) + ' ';
  // Not fmt::print, which throws: a full disk must not stop the manager.
  std::fputs(fmt::format("{}{}{}\n", start, label, line).c_str(), stream);
  std::fflush(stream);
}

}  // namespace weft::app
