#include "weft/sm/sweep/watch.hpp"

#include <algorithm>

#include "weft/discover/key_source.hpp"
#include "weft/sm/apply/table_state.hpp"
#include "weft/sm/tenancy/key_holders.hpp"
#include "weft/sm/tenancy/key_tables.hpp"

namespace weft::sm {
namespace {

using fabric::Trouble;

// The audit reads ports, their P_Keys and LFT blocks in turn, to find what others have changed. It
// comes in slices, so that no repair meets all of it.
constexpr std::size_t kAuditSlice = 192;
constexpr std::size_t kMostAuditSlices = 10;
constexpr std::size_t kMostKeysInALook = 8;
constexpr Duration kSpreadOfRetries = std::chrono::milliseconds(20);

// A repair's first SMPs queue behind no more than these, and its later ones behind one.
std::size_t most_watch_smps(bool is_sweeping) { return is_sweeping ? 1 : 32; }

}  // namespace

/// A batch of comparisons with one subnet.
class Watch::Round {
 public:
  explicit Round(const Watch& watch)
      : courier(watch.client_, most_watch_smps(watch.gives_way_)),
        alarms_(watch.alarms_),
        subnet_(watch.subnet_),
        inventory_(subnet_->inventory) {}

  void check_switch(NodeIndex node) {
    const fabric::NodeRecord& record = inventory_.nodes[node];
    if (!record.is_switch() || !inventory_.answers({node, 0})) return;
    courier.get<wire::SwitchInfo>(
        discover::agent_of(inventory_, {node, 0}), 0, [this, node, &record](const auto& reply) {
          if (!reply || reply->port_state_change() ||
              reply->linear_fdb_top() != record.switch_info->linear_fdb_top()) {
            alarm({node, 0});
          }
        });
  }

  void retry_troubled_ports(NodeIndex node, std::size_t look) {
    for (const PortRef ref : inventory_.sockets(node, 0)) {
      const bool beyond = inventory_.port(ref).link_trouble != Trouble::none;
      if (!beyond && inventory_.port(ref).own_trouble == Trouble::none) continue;
      const auto path = inventory_.path_to(ref);
      if (!path || (beyond && path->hops() == wire::DirectedPath::kMaxHops)) continue;
      if (beyond) {
        // Tries that start together stay together, and a short queue would drop the same one each
        // time.
        const std::uint64_t chance = mix_bits(mix_bits(look) + subnet_->topology->index_of(ref));
        courier.after(Duration(chance % kSpreadOfRetries.count()),
                      [=, this] { retry_link(ref, look); });
        continue;
      }
      courier.get<wire::NodeInfo>(discover::agent_of(inventory_, ref), 0,
                                  [this, ref](const auto& reply) {
                                    if (reply) alarm(ref);
                                  });
    }
  }

  void check_ports(std::vector<PortRef> ports) {
    // In this order, SMPs that follow each other go to different switches.
    std::ranges::stable_sort(ports, {}, &PortRef::number);
    const std::size_t count = ports.size();
    courier.for_each(count,
                     [this, ports = std::move(ports)](std::size_t i) { check_port(ports[i]); });
  }

  /// Each pass over the fabric takes the next block of every table.
  void check_keys(PortRef ref, std::size_t pass) {
    const fabric::PortRecord& port = inventory_.port(ref);
    if (port.p_keys.empty() || port.must_reread_p_keys) return;
    constexpr std::size_t kEntries = wire::PKeyTable::kEntries;
    const std::size_t blocks = (key_capacity(inventory_, ref) - 1) / kEntries + 1;
    check_key_block(courier, inventory_, ref, pass % blocks * kEntries, [this, ref] {
      alarms_.on_wrong_keys(fabric::place_of(*subnet_->topology, ref));
    });
  }

  /// Blocks are counted across the switches first.
  void check_block(std::size_t turn) {
    const ForwardingTables& tables = *subnet_->tables;
    const auto index = static_cast<SwitchIndex>(turn % tables.switch_count());
    const std::size_t block = turn / tables.switch_count() % tables.block_count();
    const NodeIndex node = subnet_->topology->switches()[index];
    const Lid own_lid = subnet_->topology->port(inventory_.local).lid;
    const bool managed = tables.output_port(index, own_lid) != fabric::kNoRoute;
    if (!managed || !inventory_.answers({node, 0})) return;
    courier.get<wire::LinearForwardingTable>(
        discover::agent_of(inventory_, {node, 0}), block, [=, this, &tables](const auto& reply) {
          if (!reply ||
              same_routes(tables.block(index, block), reply->bytes, block, tables.top_lid()))
            return;
          alarms_.on_wrong_table(subnet_->topology->node(node).guid);
        });
  }

  discover::Courier courier;

 private:
  /// Each look tries the likeliest keys, and the next few of the others.
  void retry_link(PortRef ref, std::size_t look) {
    const mad::SmpTarget last = discover::agent_beyond(inventory_, ref);
    const auto listed = inventory_.keys_to_try.find(inventory_.place_of(ref));
    discover::Keys keys{last.m_key};
    if (listed != inventory_.keys_to_try.end()) keys = listed->second;
    if (keys.size() > kMostKeysInALook) {
      constexpr std::size_t kStep = kMostKeysInALook / 2;
      const auto others = std::span(keys).subspan(kStep);
      std::ranges::rotate(others, others.begin() + look * kStep % others.size());
      keys.resize(kMostKeysInALook);
    }
    discover::identify(courier, std::get<wire::DirectedPath>(last.route), keys, keys.size() > 2,
                       [this, ref](const auto& reply, Secret key) {
                         if (!reply) return;
                         alarms_.on_m_key(inventory_.place_of(ref), key);
                         alarm(ref);
                       });
  }

  void check_port(PortRef ref) {
    if (!inventory_.port(ref).read || !inventory_.answers(ref)) return;
    courier.get<wire::PortInfo>(
        discover::agent_of(inventory_, ref), ref.number, [this, ref](const auto& reply) {
          if (!reply || fabric::essentials_of(inventory_.understood(ref, *reply)) !=
                            fabric::essentials_of(inventory_.port(ref).info))
            alarm({ref.node, 0});
        });
  }

  void alarm(PortRef ref) {
    alarms_.on_change({subnet_->topology->node(ref.node).guid, ref.number});
  }

  const Alarms& alarms_;
  std::shared_ptr<const fabric::Subnet> subnet_;
  const Inventory& inventory_;
};

Watch::Watch(mad::SmpClient& client, mad::Scheduler& scheduler, const Settings& settings,
             Alarms alarms)
    : client_(client),
      settings_(settings),
      alarms_(std::move(alarms)),
      timer_(scheduler),
      audit_timer_(scheduler) {}

Watch::~Watch() = default;

void Watch::follow(std::shared_ptr<const fabric::Subnet> subnet) {
  subnet_ = std::move(subnet);
  if (subnet_) {
    if (!timer_.running()) schedule_look();
    return;
  }
  timer_.stop();
  audit_timer_.stop();
  rounds_.clear();
  looking_ = false;
}

void Watch::give_way(bool is_sweeping) {
  gives_way_ = is_sweeping;
  for (const auto& round : rounds_)
    round->courier.set_most_outstanding(most_watch_smps(is_sweeping));
}

void Watch::schedule_look() {
  if (settings_.sweep_interval == Duration::zero()) return;
  timer_.start(settings_.sweep_interval, [this] {
    schedule_look();
    look();
    const std::size_t most = std::max(subnet_->topology->port_count(), block_count());
    schedule_audits(std::min(kMostAuditSlices - 1, most / kAuditSlice));
  });
}

void Watch::schedule_audits(std::size_t slices) {
  if (slices == 0) return;
  audit_timer_.start(settings_.sweep_interval / kMostAuditSlices, [this, slices] {
    schedule_audits(slices - 1);
    if (rounds_.empty()) run([this](Round& round) { audit(round); }, [] {});
  });
}

std::size_t Watch::block_count() const {
  return subnet_->tables->switch_count() * subnet_->tables->block_count();
}

void Watch::audit(Round& round) {
  const std::size_t pass = next_audited_node_ / subnet_->inventory.nodes.size();
  const std::vector<PortRef> ports = next_ports_to_audit();
  round.check_ports(ports);
  round.courier.for_each(
      ports.size(), [&round, ports, pass](std::size_t i) { round.check_keys(ports[i], pass); });
  round.courier.for_each(std::min(kAuditSlice, block_count()),
                         [this, &round](std::size_t) { round.check_block(next_audited_block_++); });
}

void Watch::run(const std::function<void(Round&)>& queue_work, mad::Task done) {
  const auto round = rounds_.insert(rounds_.end(), std::make_unique<Round>(*this));
  queue_work(**round);
  (*round)->courier.then([this, round, done = std::move(done)] {
    rounds_.erase(round);
    done();
  });
}

void Watch::look() {
  if (looking_ || !subnet_) return;
  looking_ = true;
  const auto queue_work = [this](Round& round) {
    const std::size_t nodes = subnet_->inventory.nodes.size();
    round.courier.for_each(nodes, [&round](std::size_t node) { round.check_switch(node); });
    audit(round);
    round.courier.for_each(nodes, [&round, look = looks_++](std::size_t node) {
      round.retry_troubled_ports(node, look);
    });
  };
  run(queue_work, [this] {
    looking_ = false;
    if (std::exchange(must_look_again_, false)) look();
  });
}

void Watch::look_soon() {
  must_look_again_ = looking_;
  look();
}

void Watch::recheck(std::vector<PortRef> ports) {
  run([&](Round& round) { round.check_ports(std::move(ports)); }, [] {});
}

std::vector<PortRef> Watch::next_ports_to_audit() {
  const Topology& topology = *subnet_->topology;
  std::vector<PortRef> ports;
  for (std::size_t count = 0; count < topology.nodes().size() && ports.size() < kAuditSlice;
       ++count) {
    const auto node = static_cast<NodeIndex>(next_audited_node_++ % topology.nodes().size());
    for (const PortRef port : topology.sockets(node, 0)) {
      if (subnet_->inventory.port(port).read) ports.push_back(port);
    }
  }
  return ports;
}

}  // namespace weft::sm
