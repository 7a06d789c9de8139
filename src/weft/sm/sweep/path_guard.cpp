#include "weft/sm/sweep/path_guard.hpp"

namespace weft::sm {
namespace {

// Far longer than a switch takes to answer, and far shorter than a timeout.
constexpr Duration kStall = std::chrono::milliseconds(25);
constexpr Duration kBetweenChecksOfACable = std::chrono::milliseconds(100);

}  // namespace

PathGuard::PathGuard(mad::SmpClient& client, KeyFinder find_key, mad::Task on_own_link_down)
    : client_(client),
      find_key_(std::move(find_key)),
      on_own_link_down_(std::move(on_own_link_down)),
      courier_(client),
      own_link_timer_(client.scheduler()),
      stall_timer_(client.scheduler()) {
  check_own_link();
}

void PathGuard::check_own_link() {
  own_link_timer_.start(kBetweenChecksOfACable, [this] {
    const std::optional<Secret> key = find_key_({});
    if (!key) return check_own_link();
    courier_.get<wire::PortInfo>(
        mad::SmpTarget(wire::DirectedPath(), *key), 0, [this](const auto& reply) {
          if (!reply || reply->local_port() == 0 || reply->state() != wire::PortState::down)
            return check_own_link();
          std::exchange(on_own_link_down_, nullptr)();
        });
  });
}

void PathGuard::check_stalled_paths() {
  const TimePoint now = client_.scheduler().now();
  for (const wire::DirectedPath& stalled : client_.paths_silent_since(now - kStall)) {
    wire::DirectedPath path;
    for (const PortNumber port : stalled.ports()) {
      const std::optional<Secret> key = find_key_(path);
      if (!key) break;
      const mad::SmpTarget hop(std::exchange(path, path.then(port)), *key);
      TimePoint& due = next_checks_[{path.ports().begin(), path.ports().end()}];
      if (now < due) continue;
      due = TimePoint::max();
      courier_.get<wire::PortInfo>(hop, port, [this, path, &due](const auto& reply) {
        const bool is_down = reply && reply->state() == wire::PortState::down;
        due = client_.scheduler().now() + (is_down ? Duration() : kBetweenChecksOfACable);
        if (is_down) client_.give_up_beyond(path);
      });
    }
  }
  stall_timer_.start(kStall, [this] { check_stalled_paths(); });
}

}  // namespace weft::sm
