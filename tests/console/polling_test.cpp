#include "console/watched_fabric.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/performance.hpp"

namespace weft::console {
namespace {

/// Stands between the poller and the fabric, to count its queries and to make the devices older.
class CounterTap final : public mad::Port, private mad::Port::Receiver {
 public:
  explicit CounterTap(mad::Port& port) : port_(port) {}

  Result<mad::AgentId> register_agent(const mad::Registration& wanted,
                                      mad::Port::Receiver& receiver) override {
    if (wanted.mgmt_class != wire::MgmtClass::performance)
      return port_.register_agent(wanted, receiver);
    receiver_ = &receiver;
    return port_.register_agent(wanted, *this);
  }
  void unregister_agent(mad::AgentId agent) override { port_.unregister_agent(agent); }
  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                    Duration wait) override {
    const auto header = wire::decode<wire::MadHeader>(packet);
    if (header.mgmt_class() != wire::MgmtClass::performance)
      return port_.send(agent, to, packet, wait);
    ++(header.method() == wire::Method::set ? sets : gets);
    ++queries_to[to.remote_lid];
    return to.remote_lid == deaf ? Result<void>() : port_.send(agent, to, packet, wait);
  }
  bool has_rmpp() const override { return port_.has_rmpp(); }
  Result<void> set_is_sm(bool is_sm) override { return port_.set_is_sm(is_sm); }
  mad::PortStatus status() const override { return port_.status(); }

  std::optional<std::uint16_t> capabilities;
  Lid deaf;
  std::size_t gets = 0;
  std::size_t sets = 0;
  std::map<Lid, std::size_t> queries_to;

 private:
  void on_packet(const mad::Address& from, wire::ByteSpan packet) override {
    std::vector<std::uint8_t> bytes(packet.begin(), packet.end());
    if (capabilities &&
        wire::decode<wire::MadHeader>(packet).attribute_id() == wire::ClassPortInfo::kId) {
      wire::ClassPortInfo info;
      info.set_capability_mask(*capabilities);
      std::ranges::copy(info.bytes,
                        bytes.begin() + wire::layout_of(wire::MgmtClass::performance).data_offset);
    }
    receiver_->on_packet(from, bytes);
  }
  void on_no_response(const wire::MadHeader& request) override {
    receiver_->on_no_response(request);
  }

  mad::Port& port_;
  mad::Port::Receiver* receiver_ = nullptr;
};

struct TappedFabric : WatchedFabric {
  explicit TappedFabric(const std::string& shape) : WatchedFabric(shape) {
    host.port = network.open_port(host.place);
    host.counter_interval = 10s;
    host.start_on(tap.emplace(*host.port), clock).value();
    catch_up();
  }
  ~TappedFabric() { host.kill(); }

  Json counters(const std::string& name) const {
    return ask("ports", {{"node", name}})["nodes"][0]["ports"][0]["counters"];
  }

  std::optional<CounterTap> tap;
};

TEST(Polling, ReadsEachCounterUnderItsOwnName) {
  namespace bit = wire::performance_capability;
  for (const auto capabilities : std::vector<std::optional<std::uint16_t>>{
           std::nullopt, bit::kExtendedCounters | bit::kTransmitWait, bit::kTransmitWait}) {
    TappedFabric fabric(kTwoPods);
    fabric.tap->capabilities = capabilities;
    const PortRef port = fabric.port("node3 mlx5_0");
    for (std::size_t i = 0; i < sim::kErrorCounters; ++i) {
      fabric.network.raise_errors(port, sim::ErrorCounter(i), i + 1);
    }
    fabric.catch_up(6s);
    const Json counters = fabric.counters("node3");
    for (std::size_t i = 0; i < diag::kErrorCounters; ++i) {
      EXPECT_EQ(counters[std::string(name_of(diag::Counter(i)))], i + 1);
    }
    EXPECT_EQ(counters["PortXmitWait"], 13);
    EXPECT_GT(counters["PortRcvPkts"], 0);
    EXPECT_EQ(counters["PortRcvData"], 72 * counters["PortRcvPkts"].get<int>());
    EXPECT_EQ(fabric.tap->sets, 0U);
  }
}

TEST(Polling, ClearsOnlyTheCounterThatIsStuckAndGoesOnCounting) {
  TappedFabric fabric(kTwoPods);
  fabric.tap->capabilities = 0;
  fabric.catch_up(6s);
  const PortRef port = fabric.port("leaf1", 2);
  fabric.network.raise_errors(port, sim::ErrorCounter::symbol_errors, 70'000);
  fabric.network.raise_errors(port, sim::ErrorCounter::vl15_drops, 7);
  fabric.catch_up(10s);
  EXPECT_EQ(fabric.tap->sets, 1U);
  EXPECT_EQ(fabric.network.port(port).errors(sim::ErrorCounter::symbol_errors), 0U);
  EXPECT_EQ(fabric.network.port(port).errors(sim::ErrorCounter::vl15_drops), 7U);
  fabric.network.raise_errors(port, sim::ErrorCounter::symbol_errors, 5);
  fabric.catch_up(10s);
  EXPECT_NE(fabric.ask_text("status").find("65,540 symbol errors"), std::string::npos);
}

TEST(Polling, KeepsOutOfTheManagersWay) {
  TappedFabric fabric("fat-tree:radix=12,pods=4");
  fabric.clock.run_for(4500ms);
  EXPECT_EQ(fabric.tap->gets, 0U);
  fabric.clock.run_until([&] { return fabric.tap->gets != 0; }, 1s);
  fabric.clock.run_for(19ms);
  EXPECT_LE(fabric.tap->gets, 200U);

  const std::size_t sweeps = fabric.host.sweeps;
  fabric.host.manager->sweep_everything();
  fabric.clock.run_for(1us);
  const std::size_t before = fabric.tap->gets;
  fabric.clock.run_until([&] { return fabric.host.sweeps != sweeps; }, 1s);
  EXPECT_EQ(fabric.tap->gets, before);
  fabric.catch_up(1s);
  const Json status = fabric.ask("status");
  EXPECT_EQ(status["counters_version"], 1);
  EXPECT_EQ(fabric.tap->gets,
            2 * status["cables"].get<std::size_t>() + fabric.topology.nodes().size());
}

TEST(Polling, BacksOffFromANodeWithoutCountersUntilItHasThem) {
  TappedFabric fabric(kTwoPods);
  const Lid deaf = fabric.tap->deaf = fabric.network.port_info(fabric.port("node4 mlx5_0")).lid();
  fabric.catch_up(10min);
  EXPECT_EQ(fabric.findings(), "note no_counters ");
  EXPECT_TRUE(fabric.counters("node4").is_null());
  EXPECT_LT(fabric.tap->queries_to[deaf], 40U);
  fabric.tap->deaf = {};
  fabric.catch_up(6min);
  EXPECT_EQ(fabric.findings(), "");
}

}  // namespace
}  // namespace weft::console
