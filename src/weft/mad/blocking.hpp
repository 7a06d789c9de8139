#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/mad/client.hpp"

namespace weft::mad {

/// The blocking form of any call that takes a callback, for simple tools:
///
///   auto node = wait_for<NodeInfo>(loop, [&](const auto& done) { smps.get<NodeInfo>(lid, 0, done);
///   });
///
/// Runs `loop`, which has run() and stop() and is not running, until the callback comes. If `start`
/// returns a Result, an error in it is reported as a failure to send. If something else stops the
/// loop first, the outcome is `cancelled`, and the call's own is ignored when it comes.
template <class T, class Loop, class Start>
Reply<T> wait_for(Loop& loop, Start start) {
  const auto outcome = std::make_shared<std::optional<Reply<T>>>();
  const auto done = [&loop, awaited = std::weak_ptr(outcome)](Reply<T> reply) {
    if (const auto place = awaited.lock()) {
      place->emplace(std::move(reply));
      loop.stop();
    }
  };
  if constexpr (requires { start(done).error(); }) {
    const auto started = start(done);
    if (!started) return failed(Failure::Kind::send_failed, started.error().message);
  } else {
    start(done);
  }
  loop.run();
  if (!*outcome) return failed(Failure::Kind::cancelled);
  return std::move(**outcome);
}

/// The blocking form of Client::request().
template <class Loop>
Reply<Message> call(Loop& loop, Client& client, Message request,
                    const RequestOptions& options = {}) {
  return wait_for<Message>(
      loop, [&](const auto& done) { return client.request(std::move(request), done, options); });
}

}  // namespace weft::mad
