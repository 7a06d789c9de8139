#include "whole/world.hpp"

#include <algorithm>

#include "support/delta_oracle.hpp"
#include "whole/guests.hpp"
#include "whole/trace.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using fabric::NodeIndex;
using fabric::PortRef;

constexpr std::size_t kMostSweeps = 3000;

policy::Options draw_options(Random& random, bool has_guests) {
  policy::Options options;
  if (has_guests) options.virtualization = policy::Virtualization::manage;
  options.qos = random.chance(0.25);
  if (!options.qos && random.chance(0.25)) options.route_lanes = random.between(2, 8);
  return options;
}

sm::Settings draw_settings(Random& random) {
  sm::Settings settings;
  if (random.chance(0.3)) {
    settings.m_key = Secret(0x5EC2E7);
    settings.m_key_protect_bits = 2;
  }
  if (random.chance(0.2)) settings.lmc = random.between(1, 2);
  return settings;
}

sim::NetworkOptions draw_devices(std::uint64_t seed, bool is_rough) {
  if (!is_rough) return {.seed = seed};
  Random random(~seed);
  sim::NetworkOptions options = sim::rough_profile();
  options.seed = seed;
  options.smp_time = std::chrono::microseconds(random.between(50, 500));
  options.smp_queue = 1U << random.below(6);
  return options;
}

}  // namespace

World::World(std::uint64_t seed, bool harsh, bool rough, bool journal, bool guests)
    : is_harsh(harsh),
      is_rough(rough),
      shares_journal(journal),
      random(seed),
      operators_random(mix_bits(seed)),
      guests_random(mix_bits(~seed)),
      drawn(draw_fabric(random, !harsh)),
      tenants(topology, draw_options(random, guests), rough),
      network(topology, clock, draw_devices(seed, rough)) {
  if (drawn.has_impostor) network.power_off(real_nodes());
  clock.set_background_delay(std::chrono::microseconds(random.below(20'000)));
  add_managers();
  hosts.start();
  if (drawn.has_impostor) hosts.stop(real_nodes());
  const policy::Options& options = tenants.policy()->options;
  note(fmt::format("{} of {} switches; QoS {}, {} lanes, LMC {}, journal {}", drawn.name,
                   topology.switches().size(), options.qos, options.route_lanes,
                   managers.front().settings.lmc, journal));
  if (guests) add_guests(*this);
  if (!rough) return;
  const sim::Habits& habits = network.device(0).habits;
  note(fmt::format("rough: {} SMPs of {} us", habits.smp_queue, habits.smp_time / 1us));
}

void World::add_managers() {
  std::vector<PortRef> places(topology.endports().begin(), topology.endports().end());
  random.shuffle(places);
  const std::size_t wanted = random.between(1, 3);
  const sm::Settings settings = draw_settings(random);
  const bool polls_counters = random.chance(0.1);
  std::vector<Guid> guids;
  for (const PortRef place : places) {
    if (managers.size() == wanted || hosts_a_manager(place.node) || is_impostor(place.node))
      continue;
    ManagerHost& host = managers.emplace_back(network, clock, place);
    host.settings = settings;
    host.settings.priority = random.below(3);
    host.settings.on_followed = [this](const sm::PlanInput& input, const sm::Plan& plan) {
      if (const std::string part = find_disagreement(input, plan); !part.empty())
        complain("a rebuild disagrees on " + part);
    };
    host.policy = tenants.policy();
    host.shares_journal = shares_journal;
    host.counter_interval = polls_counters ? 60s : 0s;
    host.log.echo = [this, name = topology.name(place)](std::string_view line) {
      note(fmt::format("  {}: {}", name, line));
    };
    guids.push_back(topology.port(place).guid);
  }
  // A manager that is alone keeps the defaults. Several know each other by a key, by a list,
  // or only by their policy.
  const bool by_key = random.chance(0.5);
  if (managers.size() == 1 || (shares_journal && operators_random.chance(0.3))) return;
  note(by_key ? "a secret sm_key" : "allowed_sm_guids");
  for (ManagerHost& host : managers) {
    if (by_key) host.settings.sm_key = Secret(0x7E11);
    if (!by_key) host.settings.allowed_managers = guids;
  }
}

bool World::run_until(const std::function<bool()>& done, Duration limit) {
  before_running();
  const auto must_stop = [&] {
    for (const ManagerHost& host : managers) {
      if (host.sweeps > kMostSweeps) complain("a manager sweeps without end");
      if (host.daemon) compare_with_rebuild(host);
    }
    return !complaint.empty() || done();
  };
  const bool has_ended = clock.run_until(must_stop, limit);
  after_running();
  return has_ended;
}

void World::compare_with_rebuild(const ManagerHost& host) {
  auto& [last_index, last_chart] = compared_[&host];
  const auto& index = host.daemon->administration().administrator().view();
  const auto view = host.daemon->console().board().view();
  std::string part;
  if (index && index != last_index) part = find_disagreement(*(last_index = index));
  if (part.empty() && view->chart != last_chart) {
    last_chart = view->chart;
    part = find_disagreement(*view);
  }
  if (!part.empty()) complain("a rebuild disagrees on " + part);
}

void World::run_for(Duration duration) {
  run_until([] { return false; }, duration);
}

// Once every reload has returned, whatever it has to report, the earlier policies are history.
void World::deploy_policy(const std::vector<ManagerHost*>& to) {
  const auto running = std::make_shared<std::size_t>(0);
  for (ManagerHost* host : to) {
    host->policy = tenants.policy();
    ++host->file_writes;
    if (!host->daemon) continue;
    ++*running;
    host->daemon->console().execute(
        {console::Command::Verb::reload},
        [this, running, version = tenants.latest()](const console::CommandOutcome&) {
          if (--*running != 0) return;
          before_policy_lapses();
          tenants.oldest_in_play = std::max(tenants.oldest_in_play, version);
        });
  }
}

void World::forget_what_is_down() {
  for (ManagerHost* master : masters())
    master->daemon->console().execute({console::Command::Verb::forget},
                                      [](const console::CommandOutcome&) {});
}

bool World::hosts_a_manager(NodeIndex node) const {
  return std::ranges::any_of(managers,
                             [&](const ManagerHost& host) { return host.place.node == node; });
}

std::vector<ManagerHost*> World::all_managers() {
  std::vector<ManagerHost*> all;
  all.reserve(managers.size());
  for (ManagerHost& host : managers) all.push_back(&host);
  return all;
}

std::vector<ManagerHost*> World::masters() {
  std::vector<ManagerHost*> found = all_managers();
  std::erase_if(found, [](const ManagerHost* host) { return !host->is_master(); });
  return found;
}

void World::note(const std::string& event) {
  story_.push_back(
      fmt::format("{:.6f} {}\n", seconds(clock.now().time_since_epoch()) - 3600, event));
}

void World::complain(const std::string& what) {
  if (!complaint.empty() || what.empty()) return;
  complaint = what;
  if (is_traced)
    std::ranges::for_each(describe_switches(network),
                          [this](const std::string& line) { note(line); });
  note("THE COMPLAINT");
}

std::string World::story() const {
  std::string all;
  for (const std::string& line : story_) all += line;
  return all;
}

}  // namespace weft::test
