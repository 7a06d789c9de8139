#include "weft/sa/core/request_queue.hpp"

#include <chrono>
#include <utility>

namespace weft::sa {
namespace {

constexpr Duration kStillFresh = std::chrono::milliseconds(20);
/// Linux waits 1 s for a path. Whoever waits longer also asks again.
constexpr Duration kLongestQueryWait = std::chrono::seconds(2);

std::size_t size_in_mads(const Held& request) {
  return 1 + request.message.data.size() / wire::kMadSize;
}

}  // namespace

RequestQueue::Identity RequestQueue::identity_of(const Held& request) {
  const mad::Message& message = request.message;
  const auto method = static_cast<std::uint64_t>(message.header.method());
  return {message.header.transaction_id(),
          mix_bits(request.port.hash()) ^ (method << 32U | message.address.remote_qp)};
}

bool RequestQueue::has_room(const Line& line, std::size_t size) const {
  return line.size + size <= (size_ + size <= kOverall ? kPerPort : kReserved);
}

void RequestQueue::push(Held&& request) {
  if (!known_.insert(identity_of(request)).second) {
    ++counters_.duplicates;
    return;
  }
  Lane*& known_lane = lanes_[request.port];
  if (known_lane == nullptr) known_lane = &turns_.emplace_back(Lane{request.port});
  Lane& lane = *known_lane;
  const bool changes = is_change(request.message.header.method());
  Line& line = changes ? lane.changes : lane.queries;
  const std::size_t size = size_in_mads(request);
  const bool is_full = !has_room(line, size);
  // A query takes the place of an older one. A change must not overtake.
  if (is_full && !changes && line.size >= size) {
    for (const std::size_t goal = line.size - size; line.size > goal;) shed_oldest(line);
  } else if (is_full) {
    release(request);
    ++counters_.shed;
    return;
  }
  line.requests.push_back(std::move(request));
  line.size += size;
  size_ += size;
}

Held RequestQueue::take(Line& line, std::list<Held>::iterator place) {
  Held request = std::move(*place);
  line.requests.erase(place);
  line.size -= size_in_mads(request);
  size_ -= size_in_mads(request);
  return request;
}

void RequestQueue::shed_oldest(Line& line) {
  release(take(line, line.requests.begin()));
  ++counters_.shed;
}

std::optional<Held> RequestQueue::pop_from(Lane& lane, TimePoint now) {
  if (lane.changes.size != 0) return take(lane.changes, lane.changes.requests.begin());
  std::list<Held>& queries = lane.queries.requests;
  while (!queries.empty() && now - queries.front().arrived > kLongestQueryWait) {
    shed_oldest(lane.queries);
  }
  if (queries.empty()) return std::nullopt;
  const bool is_backed_up = now - queries.front().arrived > kStillFresh;
  return take(lane.queries, is_backed_up ? std::prev(queries.end()) : queries.begin());
}

std::optional<Held> RequestQueue::pop(TimePoint now) {
  while (!turns_.empty()) {
    Lane& lane = turns_.front();
    std::optional<Held> request = pop_from(lane, now);
    if (lane.changes.size + lane.queries.size != 0) {
      turns_.splice(turns_.end(), turns_, turns_.begin());
    } else {
      lanes_.erase(lane.port);
      turns_.pop_front();
    }
    if (request) return request;
  }
  return std::nullopt;
}

void RequestQueue::clear() {
  turns_.clear();
  lanes_.clear();
  known_.clear();
  size_ = 0;
}

}  // namespace weft::sa
