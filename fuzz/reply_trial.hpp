#pragma once

// Plays a script against the whole daemon, and judges the outcome. reply_fuzz.cpp lists the
// demands.

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "reply_script.hpp"
#include "support/managed_fabric.hpp"
#include "weft/console/questions.hpp"
#include "weft/sim/hosts/linux_hosts.hpp"

namespace weft::fuzz {

using namespace std::chrono_literals;

class ReplyTrial : private mad::Port::Receiver {
 public:
  explicit ReplyTrial(Script script)
      : site(draw_fabric(script), network_options(script)),
        script_(std::move(script)),
        victim_(index_of(script_.victim)),
        port_(site.network, site.host.place, victim_, script_.lies),
        hosts_(site.network) {
    site.host.settings.m_key = Secret(script_.m_key ? 0x5EC2E7 : 0);
    site.host.settings.lmc = script_.two_lids_a_port ? 1 : 0;
    site.host.counter_interval = script_.polls_counters ? kLightSweepInterval : 0s;
    choose_policy(script_.partitions);
    site.network.observe_sets([this](PortRef, const wire::Smp&) { note_set(); });
  }
  ~ReplyTrial() { site.host.kill(); }

  /// Returns the demand that is not met, or nothing.
  std::string run() {
    start_manager();
    if (script_.hosts_join) hosts_.start({.paths = 2});
    site.clock.run_for(1s);
    for (const Event event : script_.events) {
      play(event);
      site.clock.run_for(1s);
    }
    port_.keep_only_lasting_lies();
    if (std::string unrest = await_rest(); !unrest.empty()) return unrest;
    if (std::string repeat = find_endless_line(); !repeat.empty()) return repeat;
    // Retries come only every 10 s in the end, so a manager that is still at it may seem at rest.
    for (const TimePoint end = site.clock.now() + 10min;; site.clock.run_for(10s)) {
      site.clock.run_until([&] { return !site.host.manager->is_sweeping(); }, 1min);
      if (std::string harm = find_harm(); harm.empty() || site.clock.now() > end) return harm;
    }
  }

  /// The script, and the start and the end of the log.
  std::string story() const {
    constexpr std::size_t kLinesAtEachEnd = 15;
    std::string text = fmt::format("The victim is {}.\n", site.topology.name(victim_));
    for (const Lie& lie : script_.lies) text += to_string(lie) + "\n";
    for (const Event event : script_.events)
      text += fmt::format("Event {}\n", static_cast<unsigned>(event));
    const std::vector<std::string>& lines = site.host.log.lines;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (i < kLinesAtEachEnd || i + kLinesAtEachEnd >= lines.size())
        text += fmt::format("{:4} {}\n", i, lines[i]);
    }
    return text;
  }

  test::ManagedFabric site;

 private:
  static constexpr Duration kLightSweepInterval = 10s;
  static constexpr PKey kRed{0x10};

  static Topology draw_fabric(const Script& script) {
    fabric::TopologyBuilder builder;
    const auto add = [&](const std::string& name, PortNumber ports) {
      const bool is_switch = ports > 1;
      const auto node = static_cast<NodeIndex>(builder.draft().nodes().size());
      builder.add_node({.type = is_switch ? wire::NodeType::switch_node : wire::NodeType::adapter,
                        .port_count = ports,
                        .enhanced_port0 = is_switch && script.enhanced_port0,
                        .device_id = 0xC738,
                        .vendor_id = wire::kMellanoxVendorId,
                        .guid = guid_of(node),
                        .description = name});
      const PortNumber endport = is_switch ? 0 : 1;
      builder.port({node, endport}).guid = guid_of(node, endport);
      return node;
    };
    for (const char* name : {"leaf0", "leaf1", "leaf2"}) add(name, 4);
    for (PortNumber uplink = 1; uplink <= 2; ++uplink) {
      const NodeIndex spine = add(fmt::format("spine{}", uplink - 1), 3);
      for (PortNumber port = 1; port <= 3; ++port)
        builder.connect({port - 1U, uplink}, {spine, port});
    }
    for (NodeIndex host = 0; host < 5; ++host) {
      builder.connect({add(fmt::format("host{}", host), 1), 1},
                      {host / 2, static_cast<PortNumber>(3 + host % 2)});
    }
    return std::move(builder).build();
  }

  /// Small tables make for quick runs.
  static sim::NetworkOptions network_options(const Script& script) {
    sim::NetworkOptions options{.caps = {.multicast_fdb_cap = 64, .adapter_p_keys = 64}};
    if (script.qdr) options.default_rate.speed = wire::LinkSpeed::qdr;
    return options;
  }

  void choose_policy(bool has_tenant) {
    has_tenant_ = has_tenant;
    policy::Options options;
    options.qos = script_.qos;
    const std::string tenant = has_tenant ? "red=0x10, ipoib : ALL_CAS=full ;\n" : "";
    const bool has_file = has_tenant || site.host.manager;
    site.host.policy =
        test::policy_of(has_file ? "Default=0x7fff, ipoib : ALL=full ;\n" + tenant : "", options);
  }

  void start_manager() { site.host.start_on(port_, site.clock).value(); }

  void replug(PortRef port) {
    site.network.unlink(port);
    site.clock.run_for(1s);
    site.network.relink(port);
  }

  void play(Event event) {
    switch (event) {
      case Event::light_sweep: return site.clock.run_for(kLightSweepInterval);
      case Event::full_sweep: return site.host.manager->sweep_everything();
      case Event::restart_manager: site.host.kill(); return start_manager();
      case Event::take_over:
        site.host.kill();
        site.clock.run_for(1s);
        std::destroy_at(&site.host.store);
        std::construct_at(&site.host.store);
        site.network.route_adaptively({});
        return start_manager();
      case Event::reboot_victim: return site.network.reboot(victim_);
      case Event::replug_victim: return replug({victim_, 1});
      case Event::replug_trunk: return replug({index_of(Device::leaf1), 1});
      case Event::change_partitions: choose_policy(!has_tenant_); return site.host.reload();
      case Event::query_sa: return query_sa();
      case Event::ask_console: return ask_console();
    }
  }

  /// For every record that is made of what devices have said, or are then asked.
  void query_sa() {
    const auto port = site.network.open_port({index_of(Device::host2), 1});
    const mad::Registration registration{.mgmt_class = wire::MgmtClass::sa,
                                         .class_version = wire::kSaClassVersion,
                                         .port_rmpp = true};
    const mad::AgentId agent = port->register_agent(registration, *this).value();
    for (const wire::AttributeId record :
         {0x11, 0x12, 0x13, 0x14, 0x15, 0x17, 0x18, 0x20, 0x30, 0x33, 0x35, 0x36, 0x38}) {
      wire::MadHeader header;
      header.set_base_version(wire::kBaseVersion);
      header.set_mgmt_class(wire::MgmtClass::sa);
      header.set_class_version(wire::kSaClassVersion);
      header.set_method(wire::Method::get_table);
      header.set_attribute_id(record);
      header.set_transaction_id(record);
      std::array<std::uint8_t, wire::kMadSize> packet{};
      std::ranges::copy(header.bytes, packet.begin());
      wire::write_bits(&packet[36], 0, 64, test::kSaKey.value);
      std::ignore = port->send(agent, {.remote_lid = lid_of(site.host.place)}, packet, 1s);
      site.clock.run_for(50ms);
    }
  }
  void on_packet(const mad::Address& /*from*/, wire::ByteSpan /*packet*/) override {}
  void on_no_response(const wire::MadHeader& /*request*/) override {}

  void ask_console() const {
    console::Console& console = site.host.daemon->console();
    if (!console.board().view()->subnet) return;
    const auto ask = [&](const std::string& path, const std::string& format) {
      console::Request request{"GET", path, {{"from", "host1"}, {"to", "host3"}}};
      request.query["format"] = format;
      console::Body body = console::answer_question(console.board(), request, 0).body;
      while (!body.at_end()) body.read();
    };
    ask("/metrics", "text");
    for (const char* page : {"status", "events", "topology", "load", "ports", "explain", "slurm"}) {
      for (const char* format : {"text", "json"})
        ask(std::string(console::kApiPath) + page, format);
    }
  }

  bool lies_about(wire::AttributeId attribute) const {
    return std::ranges::any_of(script_.lies, [&](const Lie& lie) {
      return lie.attribute == attribute && !lie.is_performance;
    });
  }

  /// Whether the victim looks like a device that keeps changing, or that somebody else rewrites.
  bool seems_restless() const {
    return std::ranges::any_of(script_.lies, [](const Lie& lie) {
      return !lie.times && !lie.is_performance &&
             (lie.replies != Lie::Replies::all || lie.change == Lie::Change::count_up ||
              lie.field.name == wire::SwitchInfo::Fields::port_state_change.name);
    });
  }

  /// Whether it looks like another device at each look, or like one whose links flap.
  bool is_ever_new() const {
    return std::ranges::any_of(script_.lies, [](const Lie& lie) {
      return !lie.times && !lie.is_in_header && lie.change != Lie::Change::lose_reply &&
             (lie.attribute == wire::NodeInfo::kId || lie.attribute == wire::NodeDescription::kId ||
              is_about(lie, wire::PortInfo::Fields::state)) &&
             (lie.replies == Lie::Replies::every_other || lie.change == Lie::Change::count_up);
    });
  }

  /// A device whose LID or link state differs from one reply to the next draws traps for ever.
  bool draws_traps() const {
    return std::ranges::any_of(script_.lies, [](const Lie& lie) {
      return !lie.times && (is_about(lie, wire::PortInfo::Fields::lid) ||
                            is_about(lie, wire::PortInfo::Fields::state));
    });
  }

  static bool is_about(const Lie& lie, const wire::Field& of_port_info) {
    return lie.attribute == wire::PortInfo::kId && !lie.is_in_header &&
           lie.field.name == of_port_info.name;
  }

  void note_set() {
    const bool is_retry = site.host.manager && !site.host.manager->open_faults().empty();
    if (!is_retry) ++sets_;
  }

  std::string await_rest() {
    constexpr std::size_t kLightSweeps = 2;
    // The manager heeds one trap a second from a sender, and each takes up to three sweeps.
    const std::size_t most_for_each = draws_traps() ? 30 : 3;
    constexpr std::size_t kMostSweeps = 1000;
    std::string unrest;
    for (const TimePoint end = site.clock.now() + 10min; site.clock.now() < end;) {
      const std::size_t sweeps = site.host.sweeps;
      const std::size_t lines = site.host.log.lines.size();
      const std::uint64_t sets = sets_;
      if (site.clock.run_until([&] { return site.host.sweeps > kMostSweeps; },
                               kLightSweeps * kLightSweepInterval + 1s))
        return "the manager sweeps without a pause";
      if (site.host.sweeps - sweeps > (kLightSweeps + 1) * most_for_each) {
        unrest = "the manager keeps sweeping";
      } else if (site.host.log.lines.size() != lines && !is_ever_new()) {
        unrest = "the manager keeps logging: " + site.host.log.lines.back();
      } else if (sets_ != sets && !seems_restless()) {
        unrest = "the manager keeps writing";
      } else {
        return {};
      }
    }
    return unrest;
  }

  /// Neither another look at the victim, nor another try of one that is left out, is news. The
  /// first try comes after 30 s, and each further one after twice as long.
  std::string find_endless_line() {
    constexpr unsigned kMostRounds = 24;
    const TimePoint end = site.clock.now() + 1h;
    if (is_ever_new()) return {};
    for (unsigned round = 0, tries = 0; round < kMostRounds && site.clock.now() < end; ++round) {
      const std::size_t lines = site.host.log.lines.size();
      const bool awaits_try = std::ranges::count(site.host.manager->open_faults(),
                                                 Fault::Topic::links, &Fault::topic) != 0;
      site.host.manager->sweep_everything();
      site.clock.run_for(awaits_try ? 35s * (1U << tries++) : 1s);
      // Each try may have to pause routes, which is always said.
      if (std::ranges::all_of(std::span(site.host.log.lines).subspan(lines),
                              [](const std::string& line) { return line.starts_with("Pausing"); }))
        return {};
    }
    return "the manager repeats itself: " + site.host.log.lines.back();
  }

  Lid lid_of(PortRef endport) const { return site.network.port_info(endport).lid(); }

  /// The victim, and whoever it cannot be told from.
  bool is_suspect(NodeIndex node) const {
    return node == victim_ || port_.claimed_guids().contains(guid_of(node)) ||
           port_.claimed_guids().contains(guid_of(node, 1));
  }

  std::vector<PortRef> list_bystanders() const {
    std::vector<PortRef> ports;
    for (NodeIndex node = index_of(Device::host0); node < kDevices; ++node) {
      const NodeIndex leaf = site.topology.port({node, 1}).peer.node;
      const bool has_no_spine = leaf != index_of(Device::leaf0) &&
                                is_suspect(index_of(Device::spine0)) &&
                                is_suspect(index_of(Device::spine1));
      if (!is_suspect(node) && !is_suspect(leaf) && !has_no_spine) ports.push_back({node, 1});
    }
    return ports;
  }

  /// The manager keeps its hands off a fabric that is another's, or that it would harm.
  bool has_reason_to_decline() const {
    const auto& log = site.host.log;
    return (lies_about(wire::SmInfo::kId) &&
            site.host.manager->state() == wire::SmState::standby) ||
           (lies_about(wire::PKeyTable::kId) &&
            log.count("it has had partitions") + log.count("could not be taken from it") != 0) ||
           (lies_about(wire::PrivateLftInfo::kId) && log.count("private LFTs") != 0);
  }

  std::string find_harm() {
    if (has_reason_to_decline()) return {};
    if (!site.host.is_master()) return "the manager is not master";
    const std::vector<PortRef> bystanders = list_bystanders();
    for (const PortRef port : bystanders) {
      if (site.network.port_info(port).state() != wire::PortState::active || !lid_of(port))
        return site.topology.name(port) + " is not Active with a LID";
    }
    for (const PortRef from : bystanders) {
      for (const PortRef to : bystanders) {
        const sim::ProbeResult::End end =
            site.network.probe({from, lid_of(to), has_tenant_ ? kRed : kDefaultPartition})
                .ends.front();
        if (end == sim::ProbeResult::End{sim::Fate::delivered, to}) continue;
        return fmt::format("a packet from {} to {} ends at {}, with fate {}",
                           site.topology.name(from), site.topology.name(to),
                           site.topology.name(end.port), static_cast<unsigned>(end.fate));
      }
    }
    return {};
  }

  Script script_;
  NodeIndex victim_;
  bool has_tenant_ = false;
  std::uint64_t sets_ = 0;  // but for those while a fault is reported
  LyingPort port_;
  sim::LinuxHosts hosts_;
};

}  // namespace weft::fuzz
