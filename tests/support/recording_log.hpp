#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "weft/base/log.hpp"

namespace weft::test {

/// Keeps every line but progress.
class RecordingLog : public Log {
 public:
  void write(Severity severity, std::string_view line) override {
    if (severity == Severity::progress) return;
    lines.emplace_back(line);
    if (echo) echo(line);
  }

  std::size_t count(std::string_view part) const {
    return std::ranges::count_if(
        lines, [&](const std::string& line) { return line.find(part) != std::string::npos; });
  }

  std::vector<std::string> lines;
  std::function<void(std::string_view)> echo;
};

}  // namespace weft::test
