#include "weft/sa/core/table_scan.hpp"

#include <utility>

namespace weft::sa {
namespace {

constexpr std::size_t kStepsPerSlice = 16;

}  // namespace

TableScan::TableScan(Answer table, std::size_t most_bytes)
    : table_(std::move(table)), most_bytes_(most_bytes) {
  assert(table_.records.empty());
}

void TableScan::advance() {
  RecordBytes& records = table_.records;
  for (std::size_t i = 0; i < kStepsPerSlice && !is_done(); ++i) {
    const std::size_t before = records.size();
    table_.step(next_++, records);
    fruitful_.push_back(records.size() != before);
    size_ += records.size() - before;
    if (!is_kept()) records.clear();
  }
}

mad::Stream TableScan::take_stream() && {
  auto produce = [step = std::move(table_.step), fruitful = std::move(fruitful_),
                  next = std::size_t{0}](RecordBytes& data) mutable {
    const std::size_t before = data.size();
    for (; data.size() == before && next < fruitful.size(); ++next) {
      if (fruitful[next]) step(next, data);
    }
    return data.size() != before;
  };
  return {std::move(produce), size_};
}

}  // namespace weft::sa
