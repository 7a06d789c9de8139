#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "weft/wire/mad_class.hpp"
#include "weft/wire/sa_match.hpp"

namespace weft::sa {

/// Records, padded and laid end to end as in a table.
using RecordBytes = std::vector<std::uint8_t>;

template <class Record>
void append(RecordBytes& bytes, const Record& record) {
  bytes.insert(bytes.end(), record.bytes.begin(), record.bytes.end());
  bytes.resize(bytes.size() + wire::kRecordStride<Record> - Record::kSize);
}

constexpr std::size_t steps_for(std::size_t items, std::size_t per_step) {
  return (items + per_step - 1) / per_step;
}

/// The share of `items` that falls to one step of a table, at `size` items a step.
template <class Item>
std::span<const Item> chunk_of(const std::vector<Item>& items, std::size_t step, std::size_t size) {
  return std::span(items).subspan(step * size, std::min(size, items.size() - step * size));
}

/// What a handler says. For a Get, the administrator itself turns no record, or several, into the
/// proper status.
struct Answer {
  /// Appends the records of one step of a table, in a few microseconds. It is called between other
  /// work, perhaps twice for a step, and must give as many records each time: it owns what it
  /// reads.
  using Step = std::function<void(std::size_t step, RecordBytes& records)>;

  wire::Status status = wire::Status::ok;
  std::size_t stride = 0;
  RecordBytes records;
  std::size_t step_count = 0;
  Step step;
  bool is_deferred = false;

  static Answer refuse(wire::Status status) { return {.status = status}; }

  template <class Record>
  static Answer none() {
    return {.stride = wire::kRecordStride<Record>};
  }

  template <class Record>
  static Answer of(const Record& record) {
    Answer answer = none<Record>();
    answer.add(record);
    return answer;
  }

  /// A table that may be too large to make at once, or to hold.
  template <class Record>
  static Answer table(std::size_t step_count, Step step) {
    return {
        .stride = wire::kRecordStride<Record>, .step_count = step_count, .step = std::move(step)};
  }

  /// The handler will call Dispatcher::complete().
  static Answer later() { return {.is_deferred = true}; }

  template <class Record>
  void add(const Record& record) {
    append(records, record);
  }
};

}  // namespace weft::sa
