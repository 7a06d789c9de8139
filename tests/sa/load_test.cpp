#include <gtest/gtest.h>

#include <set>

#include "sa/administered_fabric.hpp"
#include "weft/base/random.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/sim/hosts/linux_hosts.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using fabric::PortRef;
using wire::Method;
using wire::PathRecord;

/// A machine on which each answer of the SA takes time, during which no task runs. That gives the
/// administrator a capacity in virtual time. Taking packets in is free.
class SlowMachine final : public mad::Scheduler, public mad::Port {
 public:
  SlowMachine(mad::Scheduler& clock, mad::Port& port, Duration per_packet)
      : clock_(clock), port_(port), per_packet_(per_packet) {}

  TimePoint now() const override { return clock_.now(); }
  mad::TimerId call_at(TimePoint when, mad::Task task) override {
    return clock_.call_at(std::max(when, busy_until_), std::move(task));
  }
  void cancel(mad::TimerId timer) override { clock_.cancel(timer); }
  void run_in_background(mad::Task work, mad::Task done) override {
    clock_.run_in_background(std::move(work), std::move(done));
  }

  Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                      Receiver& receiver) override {
    return port_.register_agent(registration, receiver);
  }
  void unregister_agent(mad::AgentId agent) override { port_.unregister_agent(agent); }
  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                    Duration wait) override {
    if (to.remote_qp == mad::kSmpQp) return port_.send(agent, to, packet, wait);
    busy_until_ = std::max(busy_until_, now()) + per_packet_;
    clock_.call_at(busy_until_, [=, this, copy = std::vector(packet.begin(), packet.end())] {
      std::ignore = port_.send(agent, to, copy, wait);
    });
    return {};
  }
  bool has_rmpp() const override { return port_.has_rmpp(); }
  Result<void> set_is_sm(bool is_sm) override { return port_.set_is_sm(is_sm); }
  mad::PortStatus status() const override { return port_.status(); }

 private:
  mad::Scheduler& clock_;
  mad::Port& port_;
  Duration per_packet_;
  TimePoint busy_until_;
};

constexpr std::size_t kCapacity = 1000;  // answers a second

struct LoadResult {
  double useful_per_second = 0;
  Duration slowest_join{};
  std::size_t overload_lines = 0;
};

/// `askers` hosts ask for paths as Linux does, with its retries, while one more joins groups.
LoadResult run_load(std::size_t per_second, std::size_t askers) {
  AdministeredFabric net("fat-tree:radix=16");
  net.host.port = net.network.open_port(net.host.place);
  SlowMachine machine(net.clock, *net.host.port, Duration(1s) / kCapacity);
  net.host.start_on(machine, machine).value();
  net.settle();
  sim::LinuxHosts hosts(net.network);
  hosts.start();
  net.clock.run_for(3s);

  Random random(1);
  LoadResult result;
  std::size_t useful = 0;
  const TimePoint from = net.clock.now() + 2s;
  const TimePoint until = from + 2s;
  const auto count = [&](const Result<PathRecord>& path) {
    if (path && net.clock.now() >= from) ++useful;
  };
  const PortRef quiet = net.hosts.back();
  std::size_t joins_open = 0;
  for (std::size_t i = 0; net.clock.now() < until; ++i) {
    hosts.at(net.hosts[1 + random.below(askers)])
        .resolve(net.gid(net.hosts[random.below(net.hosts.size())]), kDefaultPartition,
                 sim::LinuxHost::Resolver::ipoib, count);
    if (i % per_second == per_second / 2) {
      const auto join =
          mad::new_group({0xFF12'0000'FFFF'0000, Guid(i)}, net.gid(quiet), PKey(0xFFFF), 1);
      ++joins_open;
      net.client_at(quiet)
          .request(net.request_for(Method::set, join),
                   [&, sent = net.clock.now()](auto&& reply) {
                     if (reply && reply->header.status() == wire::Status::ok) --joins_open;
                     result.slowest_join = std::max(result.slowest_join, net.clock.now() - sent);
                   })
          .value();
    }
    net.clock.run_for(Duration(1s) / per_second);
  }
  EXPECT_EQ(joins_open, 0U);
  result.useful_per_second = static_cast<double>(useful) / 2;
  result.overload_lines = net.host.log.count("more requests than it can answer");
  net.host.kill();
  return result;
}

TEST(Overload, LeavesAnswersUsefulAndAQuietHostServed) {
  const LoadResult peak = run_load(kCapacity, 120);
  EXPECT_GT(peak.useful_per_second, kCapacity * 0.98);
  for (const std::size_t askers : {120, 8, 1}) {
    const LoadResult flood = run_load(5 * kCapacity, askers);
    fmt::print("{} hosts at 5 times the capacity: {:.1f}% of the peak, slowest join {:.0f} ms\n",
               askers, 100 * flood.useful_per_second / peak.useful_per_second,
               seconds(flood.slowest_join) * 1000);
    EXPECT_GT(flood.useful_per_second, peak.useful_per_second * 0.9);
    EXPECT_LT(flood.slowest_join, 300ms);  // before Linux first repeats it
    EXPECT_EQ(flood.overload_lines, 1U);
  }
}

sa::Held held_from(std::uint16_t port, std::uint64_t transaction, Method method = Method::get) {
  sa::Held held{.port = {Lid(port)}};
  held.message.header.set_method(method);
  held.message.header.set_transaction_id(transaction);
  return held;
}

TEST(RequestQueue, DropsARepeatUntilTheFirstIsAnswered) {
  sa::RequestQueue queue;
  queue.push(held_from(1, 7));
  queue.push(held_from(1, 7));
  queue.push(held_from(2, 7));
  const sa::Held first = queue.pop({}).value();
  queue.push(held_from(1, 7));
  EXPECT_EQ(queue.size(), 1U);
  EXPECT_EQ(queue.counters().duplicates, 2U);
  queue.release(first);
  queue.push(held_from(1, 7));
  EXPECT_EQ(queue.size(), 2U);
}

TEST(RequestQueue, IsBoundedAndStillAdmitsANewcomer) {
  using sa::RequestQueue;
  RequestQueue queue;
  for (std::uint64_t i = 0; i < 100'000; ++i) queue.push(held_from(1 + i % 20, i));
  EXPECT_EQ(queue.size(), RequestQueue::kOverall);
  queue.push(held_from(99, 1, Method::set));
  std::size_t turns = 1;
  while (queue.pop({}).value().port.lid != Lid(99)) ++turns;
  EXPECT_EQ(turns, 21U);
}

TEST(RequestQueue, KeepsEachPortsChangesInOrderAndAheadOfLaterQueries) {
  Random random(1);
  sa::RequestQueue queue;
  std::map<Lid, std::set<std::uint64_t>> open_changes;
  for (std::uint64_t i = 1; i < 20'000; ++i) {
    const Method method = std::array{Method::get, Method::set, Method::remove}[random.below(3)];
    const auto port = static_cast<std::uint16_t>(random.between(1, 5));
    queue.push(held_from(port, i, method));
    if (sa::is_change(method)) open_changes[Lid(port)].insert(i);
    const auto next = random.chance(0.8) ? queue.pop(TimePoint(1s)) : std::nullopt;
    if (!next) continue;
    std::set<std::uint64_t>& open = open_changes[next->port.lid];
    open.erase(next->message.header.transaction_id());
    ASSERT_TRUE(open.empty() || *open.begin() > next->message.header.transaction_id());
  }
}

TEST(Repeats, OfAChangeGetTheSameAnswerAgain) {
  AdministeredFabric net;
  net.start();
  const PortRef me = net.hosts[1];
  wire::ServiceRecord service;
  service.set_gid(net.gid(me));
  net.network.impair(me, {.loss = 0.3});
  const mad::RequestOptions patient{.patience = mad::Patience{50ms, 40}};
  for (int i = 0; i < 40; ++i) {
    std::optional<wire::Status> status;
    const auto request =
        net.request_for(i % 2 == 0 ? Method::set : Method::remove, mad::service_offer(service));
    net.client_at(me)
        .request(
            request, [&](auto&& reply) { status = reply.value().header.status(); }, patient)
        .value();
    net.clock.run_until([&] { return status.has_value(); }, 1min);
    ASSERT_EQ(status, wire::Status::ok);
  }
}

TEST(LargeTables, ArriveWholeWhileOthersAreServed) {
  AdministeredFabric net("fat-tree:radix=16");
  net.start();
  const std::size_t ports = net.topology.endports().size();
  std::optional<std::size_t> size;
  const auto everything = net.request_for(Method::get_table, wire::Query<PathRecord>());
  net.client_at(net.hosts[1])
      .request(everything, [&](auto&& reply) { size = reply.value().data.size(); })
      .value();
  std::size_t served = 0;
  while (!size) {
    const PortRef other = net.hosts[served++ % 2 + 1];
    ASSERT_TRUE(
        net.ask(other, Method::get, mad::paths_between(net.gid(other), net.gid(other))).ok());
  }
  EXPECT_EQ(size, ports * ports * PathRecord::kSize);
  EXPECT_GT(served, 20U);
}

TEST(LargeTables, SurviveLoss) {
  AdministeredFabric net("fat-tree:radix=8");
  net.start();
  const auto whole = net.table<wire::PortInfoRecord>(net.hosts[1]);
  net.network.impair(net.hosts[1], {.loss = 0.05});
  std::optional<mad::Reply<mad::Message>> reply;
  const auto request = net.request_for(Method::get_table, wire::Query<wire::PortInfoRecord>());
  net.client_at(net.hosts[1])
      .request(request, [&](auto&& got) { reply = got; }, {.patience = mad::Patience{20s, 2}})
      .value();
  net.clock.run_until([&] { return reply.has_value(); }, 2min);
  EXPECT_EQ(reply.value().value().data.size(),
            whole.size() * wire::kRecordStride<wire::PortInfoRecord>);
}

TEST(TableScan, HoldsLittleAndRepeatsOnlyTheStepsThatHaveRecords) {
  std::size_t calls = 0;
  std::size_t most_held = 0;
  const auto step = [&](std::size_t index, sa::RecordBytes& records) {
    ++calls;
    if (index % 10 == 0) sa::append(records, PathRecord());
    most_held = std::max(most_held, records.size());
  };
  sa::TableScan scan(sa::Answer::table<PathRecord>(100'000, step), sa::TableScan::kMostBytes);
  scan.advance();
  EXPECT_LT(calls, 100U);
  while (!scan.is_done()) scan.advance();
  const mad::Stream stream = std::move(scan).take_stream();
  std::size_t size = 0;
  for (sa::RecordBytes data; stream.produce(data); data.clear()) size += data.size();
  EXPECT_EQ(size, 10'000 * PathRecord::kSize);
  EXPECT_EQ(stream.size, size);
  EXPECT_EQ(calls, 110'000U);
  EXPECT_LE(most_held, sa::TableScan::kKeptBytes + PathRecord::kSize);
}

}  // namespace
}  // namespace weft::test
