#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "weft/fabric/write.hpp"
#include "weft/report/evidence.hpp"

namespace weft::report {

inline constexpr const char* kSummaryFile = "report.json";
inline constexpr const char* kFabricFile = "fabric.net";
inline constexpr const char* kDevicesFile = "devices.jsonl";

/// What a manager has said. Any of it may be empty.
struct Testimony {
  std::string status;
  std::string events;
  std::string log;
  /// Answers of its JSON API. They are searched for names to replace, and are not included.
  std::vector<std::string> sources_of_names;
};

struct Discretion {
  std::set<Secret> m_keys;
  bool keeps_names = false;
};

struct File {
  std::string name;
  /// The tables can take gigabytes, so text is made as it is needed: the same at every call.
  std::function<void(const fabric::TextSink&)> write;
};

/// The files of a report, with no key. Those that the simulator needs come first.
std::vector<File> compose_report(const Evidence& evidence, const Testimony& testimony,
                                 const Discretion& discretion);

}  // namespace weft::report
