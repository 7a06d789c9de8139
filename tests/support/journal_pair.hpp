#pragma once

#include "support/loopback.hpp"
#include "weft/follow/exchange.hpp"
#include "weft/sim/time/virtual_scheduler.hpp"

namespace weft::test {

/// A manager that has nothing but shelves.
struct BareParty final : follow::Party {
  std::vector<follow::Peer> peers() const override { return others; }
  std::vector<follow::Root> roots_for(Guid /*peer*/) const override { return roots; }
  follow::Badge badge() const override { return own_badge; }
  void on_fellows_changed() override {}
  state::Shelves shelves() const override { return held; }
  follow::Enforcement enforcement() const override { return follow::Enforcement::complete; }
  void take_news(state::Shelves given) override { heard.push_back(std::move(given)); }
  void take(const state::Shelves& masters, std::function<void(follow::Receipt)> done) override {
    heard.push_back(held = masters);
    done({can_store, news});
  }

  void set(const std::string& kind, state::Records records) {
    held[kind] = state::make_shelf(std::move(records));
  }

  std::vector<follow::Peer> others;
  std::vector<follow::Root> roots{{"the key", true, false}};
  follow::Badge own_badge{"1.2.3", 4, 5};
  state::Shelves held;
  state::Shelves news;
  std::vector<state::Shelves> heard;
  bool can_store = true;
};

inline bool have_same_records(const state::Shelves& a, const state::Shelves& b) {
  return a.size() == b.size() && list_changes(a, b).empty() && list_changes(b, a).empty();
}

/// A master on LID 1 and a standby on LID 2. LID 3 is a stranger's.
struct JournalPair {
  explicit JournalPair(const Loopback::Faults& faults = {}, const follow::Censor& censor = {})
      : wire(clock, 3, faults),
        leading(follow::Exchange::open(wire.port(1), clock, master, censor).value()),
        following(follow::Exchange::open(wire.port(2), clock, standby, censor).value()) {
    master.others = {{Guid(2), Lid(2), false}};
    standby.others = {{Guid(1), Lid(1), true}};
  }

  void run_for(Duration duration) {
    using Role = follow::Exchange::Role;
    constexpr Duration kStep = std::chrono::milliseconds(250);
    for (const TimePoint end = clock.now() + duration; clock.now() < end; clock.run_for(kStep)) {
      leading->review(Role::master);
      following->review(Role::standby);
    }
  }

  /// Delivers it as if the port with its source LID had sent it.
  void inject(const Loopback::Datagram& datagram) {
    if (auto* receiver = wire.port(datagram.to.value).agents.receiver_of(datagram.bytes))
      receiver->on_packet({.remote_lid = datagram.from}, datagram.bytes);
  }

  bool agree() const { return have_same_records(master.held, standby.held); }

  sim::VirtualScheduler clock;
  Loopback wire;
  BareParty master;
  BareParty standby;
  std::unique_ptr<follow::Exchange> leading;
  std::unique_ptr<follow::Exchange> following;
};

}  // namespace weft::test
