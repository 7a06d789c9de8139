#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "weft/mad/smp_client.hpp"
#include "weft/report/busy_counter.hpp"
#include "weft/report/evidence.hpp"

namespace weft::report {

/// Times a device's answers, with one Get on the way at a time, so that no queue adds to them.
class Stopwatch {
 public:
  Stopwatch(mad::SmpClient& client, const BusyCounter& busy) : client_(client), busy_(busy) {}

  /// `by_lid` is a second way to the same agent, which no switch's firmware has a part in.
  struct Subject {
    mad::SmpTarget directed;
    std::optional<mad::SmpTarget> by_lid;
    fabric::Node node;
    PortNumber port = 0;
  };

  /// Not again until `done` has been called.
  void time(Subject subject, DeviceEvidence& device, mad::Task done);

 private:
  struct Question {
    wire::AttributeId attribute = 0;
    std::uint32_t modifier = 0;
    bool is_by_lid = false;
  };

  unsigned& silences_to(const Question& question);
  void ask_next();
  void on_silence(const Question& question);
  void conclude();

  mad::SmpClient& client_;
  const BusyCounter& busy_;
  /// In a row, by vendor, device and attribute. Each costs seconds, so a model is soon spared.
  std::map<std::tuple<std::uint32_t, std::uint16_t, wire::AttributeId>, unsigned> silences_;
  unsigned silences_by_lid_ = 0;

  std::optional<Subject> subject_;
  DeviceEvidence* device_ = nullptr;
  std::vector<Question> questions_;  // the last comes next
  AnswerTime by_lid_;
  mad::Task done_;
};

}  // namespace weft::report
