#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "weft/sa/core/devices.hpp"
#include "weft/sa/core/dispatcher.hpp"

namespace weft::sa {

/// A table whose records are filled in, in part, by reading devices.
class Questionnaire {
 public:
  static constexpr std::size_t kMostRecords = 65536;

  /// `field` is where the attribute goes in a record.
  template <class Record, class Attribute>
  Questionnaire(const Request& request, const wire::Query<Record>& query,
                const wire::TypedField<Record, Attribute>& field)
      : request_(request.id),
        requester_(request.requester),
        view_(request.view),
        matcher_(query),
        stride_(wire::kRecordStride<Record>),
        attribute_(Attribute::kId),
        field_(field) {}

  template <class Record>
  void add_known(const Record& record) {
    append(records_, record);
    present_.push_back(true);
  }

  template <class Record>
  void add_to_read(const Record& record, PortRef port, std::uint32_t modifier) {
    reads_.push_back({static_cast<std::uint32_t>(present_.size()), port, modifier});
    append(records_, record);
    present_.push_back(false);
  }

  bool is_too_large() const { return present_.size() > kMostRecords; }

 private:
  friend class DeviceReader;

  struct Read {
    std::uint32_t record = 0;
    PortRef port;
    std::uint32_t modifier = 0;
  };

  void fill(const Read& read, wire::ByteSpan attribute);
  Answer result() const;

  RequestId request_;
  Party requester_;
  std::shared_ptr<const SubnetView> view_;
  wire::RecordMatcher matcher_;
  std::size_t stride_;
  wire::AttributeId attribute_;
  wire::Field field_;
  RecordBytes records_;
  std::vector<bool> present_;
  std::vector<Read> reads_;
  std::size_t sent_ = 0;
  std::size_t settled_ = 0;
};

/// Completes questionnaires with a few SMPs in flight, so that a repair never waits for them.
/// A device that refuses or does not answer has no record.
class DeviceReader {
 public:
  static constexpr std::size_t kMostJobs = 32;
  static constexpr std::size_t kJobsPerPort = 4;

  DeviceReader(Dispatcher& dispatcher, Devices& devices)
      : dispatcher_(dispatcher), devices_(devices) {}

  Answer start(Questionnaire questionnaire);
  void abandon_all() { jobs_.clear(); }

 private:
  using Job = std::shared_ptr<Questionnaire>;

  void pump();
  void send_next(const Job& job);

  Dispatcher& dispatcher_;
  Devices& devices_;
  std::list<Job> jobs_;
  std::size_t in_flight_ = 0;
};

}  // namespace weft::sa
