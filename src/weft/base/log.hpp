#pragma once

#include <string_view>
#include <utility>

#include "weft/base/text.hpp"

namespace weft {

enum class Severity { progress, info, warning, error };

/// Where an engine says what happened. Log changes of state, not repeats.
class Log {
 public:
  virtual ~Log() = default;

  virtual void write(Severity severity, std::string_view line) = 0;

  template <class... Args>
  void progress(fmt::format_string<Args...> format, Args&&... args) {
    write(Severity::progress, fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) {
    write(Severity::info, fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void warning(fmt::format_string<Args...> format, Args&&... args) {
    write(Severity::warning, fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) {
    write(Severity::error, fmt::format(format, std::forward<Args>(args)...));
  }
};

}  // namespace weft
