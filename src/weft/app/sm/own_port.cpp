#include "weft/app/sm/own_port.hpp"

#include <algorithm>
#include <csignal>

#include "weft/app/sm/port_note.hpp"
#include "weft/base/text.hpp"
#include "weft/host/umad_port.hpp"

namespace weft::app {
namespace {

constexpr Duration kPortLookInterval = std::chrono::milliseconds(500);

}  // namespace

Result<ConnectionOptions> with_port_of_folder(ConnectionOptions options,
                                              const std::string& state_folder) {
  const bool names_guid = !options.guid.empty() && parse_port_guid(options.guid) != Guid();
  if (!options.sim.empty() || names_guid) return options;
  const std::optional<PortNote> note = read_port_note(state_folder);
  if (!note) return options;
  const std::vector<host::LocalPort> ports = host::list_local_ports();
  const auto is_noted = [&](const host::LocalPort& port) {
    return port.status.gid.guid == note->guid;
  };
  const auto is_noted_and_allowed = [&](const host::LocalPort& port) {
    return is_noted(port) && (options.device.empty() || options.device == port.device) &&
           (!options.port || *options.port == port.status.number);
  };
  const bool is_away = note->is_awaited && std::ranges::none_of(ports, is_noted);
  if (!is_away && std::ranges::none_of(ports, is_noted_and_allowed)) return options;
  if (const auto port = host::choose_port(ports, {.guid = note->guid, .for_manager = true});
      !port) {
    return fail("{}. {} ties the manager to port {}; --guid moves it to another.",
                port.error().message, port_note_path(state_folder), note->guid);
  }
  options.guid = fmt::format("{}", note->guid);
  return options;
}

// libuv gives a signal its default effect back when the last loop that handles it ends.
SignalNet::SignalNet() {
  for (const int number : {SIGHUP, SIGUSR1}) loop_.on_signal(number, [] {});
  for (const int number : {SIGINT, SIGTERM})
    loop_.on_signal(number, [this] { has_caught_stop_ = true; });
}

bool SignalNet::has_caught_stop() {
  loop_.when_idle([this] { loop_.stop(); });
  loop_.run();
  return has_caught_stop_;
}

PortWait await_port(Guid guid, std::optional<Duration> patience, SignalNet& signals) {
  host::EventLoop loop;
  PortWait outcome = PortWait::gave_up;
  const auto end_with = [&](PortWait how) {
    outcome = how;
    loop.stop();
  };
  for (const int number : {SIGINT, SIGTERM}) {
    loop.on_signal(number, [&] { end_with(PortWait::told_to_stop); });
  }

  if (signals.has_caught_stop()) return PortWait::told_to_stop;
  mad::Timer limit(loop);
  if (patience) limit.start(*patience, [&] { end_with(PortWait::gave_up); });
  mad::Timer next_look(loop);
  const mad::Task look = [&] {
    if (host::UmadPort::open(loop, {.guid = guid, .for_manager = true})) {
      return end_with(PortWait::is_back);
    }
    next_look.start(kPortLookInterval, look);
  };
  next_look.start(kPortLookInterval, look);
  loop.run();
  return outcome;
}

}  // namespace weft::app
