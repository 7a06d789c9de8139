// The journal between managers. On the wire, packets are damaged, dropped, repeated and made up: a
// standby must only ever take what the master has had. Behind the seal, a manager that has the key
// sends damaged records: what is accepted must be safe to merge, to apply and to show.
//
// Uses: console sim

#include "input.hpp"
#include "support/journal_pair.hpp"
#include "support/memory_store.hpp"
#include "weft/console/history.hpp"
#include "weft/fabric/load.hpp"
#include "weft/orders/edits.hpp"
#include "weft/orders/merge.hpp"
#include "weft/policy/port_policy.hpp"

namespace {

using namespace weft;
using namespace std::chrono_literals;
using fuzz::require;
using Datagram = test::Loopback::Datagram;

void damage(std::span<std::uint8_t> bytes, fuzz::Input& input) {
  const std::size_t high = input.byte();
  const std::size_t at = (high << 8U | input.byte()) % bytes.size();
  std::ranges::copy(input.bytes(std::min<std::size_t>(1 + input.byte() % 8, bytes.size() - at)),
                    &bytes[at]);
}

void try_wire(fuzz::Input& input) {
  test::JournalPair pair;
  std::vector<Datagram> tape;
  std::vector<state::Shelves> editions{{}};
  pair.wire.filter = [&](const Datagram& datagram) {
    tape.push_back(datagram);
    const std::uint8_t action = input.byte();
    if ((action & 1U) != 0) {
      Datagram forged = tape[tape.size() - 1 - input.byte() % tape.size()];
      if ((action & 2U) != 0) std::copy_n(&datagram.bytes[8], 8, &forged.bytes[8]);
      if ((action & 4U) != 0) damage(forged.bytes, input);
      pair.clock.call_after({}, [&pair, forged] { pair.inject(forged); });
    }
    return (action & 8U) == 0;
  };
  for (std::size_t round = 0; round < 4; ++round) {
    pair.master.set("lid", {{{round}, std::string(150 * round, 'x')}});
    editions.push_back(pair.master.held);
    pair.run_for(500ms);
  }
  pair.wire.filter = {};
  pair.run_for(8s);
  require(pair.agree(), "the standby catches up afterwards");
  require(pair.master.heard.empty(), "the master takes no news that nobody has");
  for (const state::Shelves& taken : pair.standby.heard) {
    require(std::ranges::any_of(editions, std::bind_front(test::have_same_records, taken)),
            "the standby takes only editions of the master's");
  }
}

const fabric::Topology& small_fabric() {
  static const fabric::Topology kFabric = fabric::load_fabric("fat-tree:radix=2,leaves=2").value();
  return kFabric;
}

std::shared_ptr<const policy::Policy> sample_policy() {
  policy::Policy policy;
  policy.options.qos = true;
  std::vector<std::string> remarks;
  LineReader partitions("", "red=0x10, ipoib, sl=1 : ALL_CAS=limited, 0x101=full ;");
  policy.partitions = *policy::read_partitions(partitions, {true}, remarks).value();
  LineReader qos("",
                 "qos-ulps\n default : 0\n any, target-port-guid 0x101 : 2\n ipoib, pkey 0x10 : "
                 "3\nend-qos-ulps\n");
  policy.qos = policy::read_qos_rules(qos, policy.partitions, remarks).value();
  return std::make_shared<const policy::Policy>(std::move(policy));
}

/// The journal of a master that has decided and seen one of each.
state::Shelves sample_shelves() {
  test::MemoryStore store;
  const auto journal = std::make_shared<state::Journal>(store);
  orders::Draft draft(orders::Decisions::read(*journal).value(), orders::Author(1), 1000);
  const auto policy = sample_policy();
  put_in_force(draft, nullptr, orders::Edition::of(policy, 5));
  orders::set_drained(draft, {Guid(7), 1}, true);
  const orders::PartitionChange change{orders::PartitionChange::Verb::add,
                                       PKey(0x20),
                                       {"blue", true, orders::PartitionQos()},
                                       {{Guid(0x101), {}}}};
  require(change_partition(draft, change, policy->partitions) &&
              acknowledge(draft, {{{orders::Acknowledgement::Of::node, 7}}}, {{9, "by", "why"}}, 0),
          "the sample is sound");
  journal->put(std::move(draft).finish().shelves());

  const console::History history(journal, 0);
  history.read_past();
  history.read_events();
  history.read_errors();
  const auto board = std::make_shared<console::Board>(console::View());
  board->add({.text = "an event"});
  history.stage(board);
  history.stage(std::make_shared<const diag::Chart>(diag::Chart{.topology = small_fabric()}));
  require(journal->flush().has_value(), "the sample is stored");
  return journal->shared();
}

void require_plain(std::string_view text) {
  require(std::ranges::none_of(text, [](unsigned char c) { return c < ' '; }), "text is inert");
}

void try_orders(const orders::Orders& theirs, const orders::Decisions& own) {
  const auto files = theirs.in_force ? theirs.in_force->policy : sample_policy();
  const fabric::Topology& topology = small_fabric();
  const policy::PortPolicy ports(theirs.amend(files), topology, first_host_port(topology));
  for (const policy::Partition& each : ports.policy().partitions.partitions)
    require_plain(each.name);
  for (const fabric::PortRef to : topology.endports()) {
    const auto terms = ports.path({first_host_port(topology), to});
    require(!terms || terms->sl <= 15, "a path has a valid SL");
  }
  orders::Draft draft(own, orders::Author(3), 2000);
  merge(draft, theirs);
  require(orders::Orders::of(std::move(draft).finish()).has_value(), "a merge can be read back");
}

void try_history(const state::Shelves& shelves) {
  test::MemoryStore store;
  const auto journal = std::make_shared<state::Journal>(store);
  journal->put(shelves);
  const console::History history(journal, 0);
  const auto chart = history.read_past().chart;
  for (const fabric::Node& node : chart->topology.nodes()) require_plain(node.description);
  for (const console::Event& event : history.read_events())
    require_plain(event.text + event.where.name);
  history.read_errors();
}

void try_records(fuzz::Input& input) {
  static const state::Shelves kSample = sample_shelves();
  static const std::string kChanges = follow::pack_changes({}, kSample);
  std::string changes = kChanges;
  while (!input.empty())
    damage({reinterpret_cast<std::uint8_t*>(changes.data()), changes.size()}, input);
  const auto shelves = follow::apply_changes({}, changes);
  if (!shelves) return;
  require(test::have_same_records(
              *follow::apply_changes(kSample, follow::pack_changes(kSample, *shelves)),
              [&] {
                state::Shelves all = *shelves;
                all.insert(kSample.begin(), kSample.end());
                return all;
              }()),
          "a difference gives the records back");
  try_history(*shelves);
  const auto decisions = orders::Decisions::among(*shelves);
  if (const auto theirs = decisions ? orders::Orders::of(*decisions) : std::nullopt)
    try_orders(*theirs, *orders::Decisions::among(kSample));
}

void try_message(std::string_view bytes) {
  if (const auto poll = follow::read_poll(bytes)) require_plain(poll->badge.version);
  const follow::Update update = follow::read_update(bytes).value_or(follow::Update());
  for (const follow::Fellow& fellow : update.fellows) require_plain(fellow.badge.version);
  follow::apply_changes({}, update.changes);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::Input input(data, size);
  switch (input.byte() % 3) {
    case 0: try_wire(input); break;
    case 1: try_records(input); break;
    default: try_message({reinterpret_cast<const char*>(data) + 1, size - 1});
  }
  return 0;
}
