#include "weft/sm/sweep/key_watch.hpp"

#include <algorithm>

#include "weft/sm/tenancy/key_holders.hpp"
#include "weft/sm/tenancy/key_tables.hpp"

namespace weft::sm {
namespace {

constexpr std::size_t kTablesPerSlice = 200;
constexpr Duration kBetweenKeySlices = std::chrono::seconds(1);
constexpr Duration kBetweenKeyRounds = std::chrono::seconds(3);
constexpr std::size_t kMostKeyReads = 8;

}  // namespace

KeyWatch::KeyWatch(mad::SmpClient& client, std::shared_ptr<const discover::Snapshot> snapshot,
                   Duration delay, mad::Task on_change)
    : snapshot_(std::move(snapshot)),
      on_change_(std::move(on_change)),
      courier_(client, kMostKeyReads),
      timer_(client.scheduler()) {
  timer_.start(std::max(delay, kBetweenKeyRounds), [this] { read_slice(); });
}

void KeyWatch::read_slice() {
  const auto rest = snapshot_->topology.endports().subspan(next_);
  const std::size_t count = std::min(rest.size(), kTablesPerSlice);
  next_ = count == rest.size() ? 0 : next_ + count;
  courier_.for_each_of(rest.first(count), [this](PortRef endport) {
    check_key_block(courier_, snapshot_->inventory, deciding_port(snapshot_->inventory, endport), 0,
                    [this] { has_changed_ = true; });
  });
  courier_.then([this] {
    if (has_changed_) return on_change_();
    timer_.start(next_ == 0 ? kBetweenKeyRounds : kBetweenKeySlices, [this] { read_slice(); });
  });
}

}  // namespace weft::sm
