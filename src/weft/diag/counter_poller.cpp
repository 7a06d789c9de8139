#include "weft/diag/counter_poller.hpp"

#include <algorithm>

#include "weft/wire/class_port_info.hpp"
#include "weft/wire/performance.hpp"

namespace weft::diag {
namespace {

constexpr unsigned kTicksPerSecond = 200;
constexpr mad::Patience kPollPatience{.timeout = std::chrono::milliseconds(300), .retries = 2};
constexpr std::uint32_t kMostPollsSkipped = 30;

// The 64-bit data and packet counters, without those for unicast and multicast.
constexpr std::uint16_t kExtendedCountersOnly = 1U << 10U;

template <class Fields>
constexpr std::array<wire::Field, kCounters> counter_fields() {
  return {Fields::symbol_errors,
          Fields::link_recoveries,
          Fields::link_downs,
          Fields::receive_errors,
          Fields::remote_physical_errors,
          Fields::switch_relay_errors,
          Fields::transmit_discards,
          Fields::transmit_constraint_errors,
          Fields::receive_constraint_errors,
          Fields::link_integrity_errors,
          Fields::buffer_overruns,
          Fields::vl15_drops,
          Fields::transmit_words,
          Fields::receive_words,
          Fields::transmit_packets,
          Fields::receive_packets,
          Fields::transmit_waits};
}

constexpr auto kNarrowFields = counter_fields<wire::PortCounters::Fields>();
constexpr auto kWideFields = counter_fields<wire::PortCountersExtended::Fields>();

bool is_wide(const NodeCounters::Abilities& abilities, std::size_t counter) {
  const bool is_traffic = counter >= kErrorCounters && Counter(counter) != Counter::transmit_waits;
  return abilities.wide_errors || (is_traffic && abilities.wide_traffic);
}

NodeCounters::Abilities abilities_in(const wire::ClassPortInfo& info) {
  namespace bit = wire::performance_capability;
  const bool wide =
      (info.capability_mask() & (bit::kExtendedCounters | kExtendedCountersOnly)) != 0;
  return {.wide_traffic = wide,
          .wide_errors = wide && (info.capability_mask2() & bit::kExtendedErrorCounters) != 0,
          .waits = (info.capability_mask() & bit::kTransmitWait) != 0};
}

/// Returns a bit for each counter that is stuck.
std::uint32_t read_narrow(const wire::PortCounters& attribute,
                          const NodeCounters::Abilities& abilities, CounterValues& reading) {
  std::uint32_t stuck = 0;
  for (std::size_t i = 0; i < kCounters; ++i) {
    if (is_wide(abilities, i) || (Counter(i) == Counter::transmit_waits && !abilities.waits))
      continue;
    const wire::Field& field = kNarrowFields[i];
    reading[i] = wire::read_bits(attribute.bytes.data(), field.offset, field.width);
    if (reading[i] == (std::uint64_t{1} << field.width) - 1) stuck |= 1U << i;
  }
  return stuck;
}

void read_wide(const wire::PortCountersExtended& attribute,
               const NodeCounters::Abilities& abilities, CounterValues& reading) {
  for (std::size_t i = 0; i < kCounters; ++i) {
    if (!is_wide(abilities, i)) continue;
    reading[i] = wire::read_bits(attribute.bytes.data(), kWideFields[i].offset, 64);
  }
}

}  // namespace

CounterPoller::CounterPoller(mad::Port& port, mad::Scheduler& scheduler, const PollOptions& options,
                             OnRound on_round)
    : port_(port),
      scheduler_(scheduler),
      options_(options),
      on_round_(std::move(on_round)),
      timer_(scheduler) {}

CounterPoller::~CounterPoller() { abandon_round(); }

void CounterPoller::follow(std::shared_ptr<const Chart> chart) {
  latest_chart_ = std::move(chart);
  if (!latest_chart_) {
    abandon_round();
  } else if (!timer_.running()) {
    timer_.start(std::min(options_.first_delay, 2 * options_.interval), [this] { begin_round(); });
  }
}

void CounterPoller::abandon_round() {
  timer_.stop();
  for (const Visit& visit : std::exchange(visits_, {})) {
    if (visit.ticket) client_->cancel(visit.ticket);
  }
  chart_.reset();
}

void CounterPoller::begin_round() {
  if (!client_) {
    // Without a client every query fails, which shows as nodes without counters.
    client_ = mad::Client::open(port_, scheduler_,
                                {.mgmt_class = wire::MgmtClass::performance,
                                 .class_version = wire::kPerformanceClassVersion,
                                 .patience = kPollPatience})
                  .value_or(nullptr);
  }
  chart_ = latest_chart_;
  round_ = {.round = last_round_->round + 1};
  round_.nodes.reserve(chart_->nodes.size());
  round_start_ = scheduler_.now();
  next_node_ = 0;
  tick();
}

void CounterPoller::tick() {
  const unsigned ticks = std::min(kTicksPerSecond, options_.most_per_second);
  timer_.start(Duration(std::chrono::seconds(1)) / ticks, [this] { tick(); });
  allowance_ = options_.most_per_second / ticks;
  pump();
}

void CounterPoller::pump() {
  if (held_) return;
  while (visits_.size() < options_.most_devices && next_node_ < chart_->nodes.size()) {
    begin_visit(next_node_++);
  }
  for (auto next = visits_.begin(); next != visits_.end() && allowance_ != 0;) {
    const auto visit = next++;
    if (!visit->ticket) send(visit);
  }
  if (visits_.empty() && next_node_ == chart_->nodes.size()) end_round();
}

void CounterPoller::begin_visit(NodeIndex node) {
  const fabric::Node& device = chart_->topology.node(node);
  Visit visit{.port = {node, 0}};
  const auto known = last_round_->nodes.find(device.guid);
  if (known != last_round_->nodes.end()) visit.counters = known->second;
  visit.counters.ports.resize(device.port_count + std::size_t{1});
  for (const PortRef port : chart_->topology.sockets(node)) {
    PortCounters& counters = visit.counters.ports[port.number];
    counters.forget_rates();
    if (chart_->facts(port).link == Condition::down) counters.note_link_down();
  }

  if (visit.counters.polls_to_skip != 0) {
    --visit.counters.polls_to_skip;
  } else if (chart_->nodes[node].reachable && advance_port(visit)) {
    visits_.push_back(std::move(visit));
    return;
  }
  round_.nodes.emplace(device.guid, std::move(visit.counters));
}

/// Moves on to the node's next port that can be asked about, if there is one.
bool CounterPoller::advance_port(Visit& visit) const {
  const fabric::Node& node = chart_->topology.node(visit.port.node);
  const Condition worst = node.is_switch() ? Condition::unused : Condition::slow;
  while (visit.port.number < node.port_count) {
    ++visit.port.number;
    if (chart_->facts(visit.port).link > worst) continue;
    const auto& abilities = visit.counters.abilities;
    visit.step = !abilities ? Step::abilities : abilities->wide_errors ? Step::wide : Step::narrow;
    visit.reading = {};
    visit.stuck = 0;
    return true;
  }
  return false;
}

mad::Message CounterPoller::next_query(const Visit& visit) const {
  const bool is_switch = chart_->topology.node(visit.port.node).is_switch();
  const PortRef endport = is_switch ? PortRef{visit.port.node, 0} : visit.port;
  const mad::Address to{.remote_lid = chart_->topology.port(endport).lid};
  if (visit.step == Step::abilities) {
    return mad::make_request(to, wire::Method::get, wire::ClassPortInfo::kId);
  }
  // Both attributes select the port in the same place.
  wire::PortCounters selection;
  selection.set_port_select(visit.port.number);
  if (visit.step == Step::clear) {
    selection.set_counter_select(static_cast<std::uint16_t>(visit.stuck));
    selection.set_counter_select2(static_cast<std::uint8_t>(visit.stuck >> 16U));
  }
  mad::Message query = mad::make_request(
      to, visit.step == Step::clear ? wire::Method::set : wire::Method::get,
      visit.step == Step::wide ? wire::PortCountersExtended::kId : wire::PortCounters::kId);
  query.set_data(selection);
  return query;
}

void CounterPoller::send(Visits::iterator visit) {
  --allowance_;
  if (!client_) return end_visit(visit, true);
  const auto sent = client_->request(next_query(*visit), [this, visit](auto&& reply) {
    if (!reply && reply.error().kind == mad::Failure::Kind::cancelled) return;
    visit->ticket = {};
    if (!reply) {
      end_visit(visit, true);
    } else if (!take_reply(*visit, *reply)) {
      end_visit(visit, false);
    }
    pump();
  });
  if (!sent) return end_visit(visit, true);
  visit->ticket = *sent;
}

/// Returns whether there is more to ask of the node.
bool CounterPoller::take_reply(Visit& visit, const mad::Message& reply) {
  const bool accepted = reply.header.status() == wire::Status::ok;
  auto& abilities = visit.counters.abilities;
  if (visit.step == Step::abilities) {
    // An agent that will not describe itself may still have the basic counters.
    abilities =
        abilities_in(accepted ? reply.data_as<wire::ClassPortInfo>() : wire::ClassPortInfo());
    visit.step = abilities->wide_errors ? Step::wide : Step::narrow;
    return true;
  }
  if (!accepted || reply.data_as<wire::PortCounters>().port_select() != visit.port.number) {
    return advance_port(visit);
  }
  visit.answered = true;
  if (visit.step == Step::narrow) {
    visit.stuck = read_narrow(reply.data_as<wire::PortCounters>(), *abilities, visit.reading);
    visit.step = Step::wide;
    return abilities->wide_traffic || finish_reading(visit);
  }
  if (visit.step == Step::wide) {
    read_wide(reply.data_as<wire::PortCountersExtended>(), *abilities, visit.reading);
    return finish_reading(visit);
  }
  for (std::size_t i = 0; i < kCounters; ++i) {
    if ((visit.stuck >> i & 1U) != 0)
      visit.counters.ports[visit.port.number].note_cleared(Counter(i));
  }
  return advance_port(visit);
}

bool CounterPoller::finish_reading(Visit& visit) {
  PortCounters& counters = visit.counters.ports[visit.port.number];
  counters.update(visit.reading, chart_->topology.port(visit.port).rate, scheduler_.now());
  counters.note_stuck(options_.may_clear ? 0 : visit.stuck);
  visit.step = Step::clear;
  return (options_.may_clear && visit.stuck != 0) || advance_port(visit);
}

void CounterPoller::end_visit(Visits::iterator visit, bool failed) {
  NodeCounters& counters = visit->counters;
  counters.failed_polls = visit->answered ? 0 : counters.failed_polls + 1;
  if (failed) counters.abilities.reset();
  // A device that never answers must not hold up every round.
  if (counters.failed_polls > 2) {
    counters.polls_to_skip = std::min(counters.failed_polls, kMostPollsSkipped);
  }
  round_.nodes.emplace(chart_->topology.node(visit->port.node).guid, std::move(counters));
  visits_.erase(visit);
}

void CounterPoller::end_round() {
  const Duration worked = scheduler_.now() - round_start_;
  timer_.start(std::max(options_.interval - worked, worked), [this] { begin_round(); });
  chart_.reset();
  last_round_ = std::make_shared<const Counters>(std::exchange(round_, {}));
  on_round_(last_round_);
}

}  // namespace weft::diag
