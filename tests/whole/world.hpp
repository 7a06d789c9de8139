#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/multicast_fabric.hpp"
#include "support/stray_manager.hpp"
#include "whole/environment.hpp"
#include "whole/fabrics.hpp"
#include "whole/order_book.hpp"
#include "whole/tenants.hpp"

namespace weft::test {

/// A random fabric in virtual time, with up to three managers and two tenants. All that happens
/// in it follows from one seed.
struct World {
  /// A harsh one is small, and meets the faults that combine worst more often.
  /// In a rough one, devices have small queues and the habits of real ones.
  /// Managers that share no journal are as 0.1.0 and OpenSM are to each other.
  World(std::uint64_t seed, bool harsh, bool rough, bool journal, bool guests);

  /// Lets time pass, until the first complaint at the latest. Nothing else may run the clock: the
  /// judges take what changes between two calls to be the work of hands, not of a manager.
  bool run_until(const std::function<bool()>& done, Duration limit);
  void run_for(Duration duration);
  std::function<void()> before_running = [] {};
  std::function<void()> after_running = [] {};
  /// Runs just before a policy stops counting as in play.
  std::function<void()> before_policy_lapses = [] {};

  /// Writes the latest policy into these managers' files, and reloads those that run.
  void deploy_policy(const std::vector<ManagerHost*>& to);
  void forget_what_is_down();

  bool is_impostor(fabric::NodeIndex node) const {
    return drawn.has_impostor && node == real_nodes();
  }
  bool is_replaced(fabric::NodeIndex node) const {
    return network.device(node).info.node_guid() == spare_for(topology.node(node).guid);
  }
  /// The node that had this GUID at the start, or whose spare has it.
  fabric::NodeIndex node_with(Guid guid) const {
    return topology.find(topology.find(guid) ? guid : spare_for(guid)).value();
  }
  std::size_t real_nodes() const { return topology.nodes().size() - (drawn.has_impostor ? 1 : 0); }
  bool hosts_a_manager(fabric::NodeIndex node) const;
  std::vector<ManagerHost*> all_managers();
  std::vector<ManagerHost*> masters();

  void note(const std::string& event);
  /// Only the first counts. An empty one is none.
  void complain(const std::string& what);
  /// What happened and what the managers said, in order of time.
  std::string story() const;

  const bool is_harsh;
  const bool is_rough;
  const bool shares_journal;
  Random random;
  Random operators_random;  // for what only goes with a journal
  Random guests_random;
  const DrawnFabric drawn;
  const fabric::Topology& topology = drawn.topology;
  Tenants tenants;
  sim::VirtualScheduler clock;
  sim::Network network;
  std::deque<ManagerHost> managers;
  std::optional<StrayManager> stray;
  sim::LinuxHosts hosts{network};
  std::vector<fabric::PortRef> hypervisors;
  OrderBook orders{*this};
  std::string complaint;
  bool is_traced = from_environment("WEFT_TRACE", 0) != 0;

 private:
  void add_managers();
  void compare_with_rebuild(const ManagerHost& host);

  std::vector<std::string> story_;
  std::map<const ManagerHost*,
           std::pair<std::shared_ptr<const sa::SubnetView>, std::shared_ptr<const diag::Chart>>>
      compared_;
};

}  // namespace weft::test
