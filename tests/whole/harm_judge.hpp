#pragma once

#include <deque>
#include <set>
#include <vector>

#include "whole/world.hpp"

namespace weft::test {

/// No harm: no write stops the packets of one host from arriving at another, unless its manager has
/// reported a pause of that LID or a cut of a host that does not answer, or the new route meets a
/// cable that has failed without its knowledge. The end of adaptive routing is a pause of all LIDs.
/// Of two running ports with one LID, one has to lose it, which must be reported too.
class HarmJudge {
 public:
  explicit HarmJudge(World& world);

  /// Around each stretch of time in which only managers change the fabric.
  void note_disturbances();
  void remember_links();

  void judge_write();

 private:
  /// What one manager has said and could know, as of its last plan.
  class Witness final : public sm::Observer {
   public:
    Witness(World& world, const ManagerHost& host) : world_(world), host_(host) {}

    void on_phase(sm::Phase phase) override;
    void on_plan(const sm::Plan& plan, const fabric::Inventory& inventory) override;

    /// Its last writes may arrive after its sweep has ended, or after its death.
    bool is_writing() const { return world_.clock.now() - last_at_work_ < std::chrono::seconds(1); }
    void note_time() {
      if (host_.manager && host_.manager->may_write() && host_.manager->is_sweeping())
        last_at_work_ = world_.clock.now();
    }

    /// It has said that it is turning adaptive routing off, and not yet that it has.
    bool is_ending_adaptive_routing() const;

    bool has_reported_cut = false;
    std::set<Guid> served_ports;  // that answer, and are in the plan
    std::set<Lid> paused_lids;
    std::set<Guid> renumbered_ports;      // that have a LID which another port has too, and keeps
    std::set<fabric::PortRef> surprises;  // ports whose links are not as it believes

   private:
    void note_lost_virtual_lids(const sm::Plan& plan);
    void note_renumbered_ports(const fabric::Topology& planned);

    World& world_;
    const ManagerHost& host_;
    std::size_t lines_before_plan_ = 0;
    TimePoint last_at_work_;
  };

  struct Link {
    const sim::DevicePort* peer = nullptr;
    std::uint64_t downs = 0;

    friend bool operator==(const Link&, const Link&) = default;
  };

  /// One LID of a host port, and the host ports whose packets arrive there.
  struct Destination {
    const sim::DevicePort* port = nullptr;
    Lid lid;
    std::vector<bool> arrives_from;
  };

  std::vector<Link> list_links() const;
  std::vector<Destination> list_destinations() const;
  std::vector<bool> find_senders(const sim::DevicePort& to, Lid lid) const;
  bool is_excused(const sim::DevicePort& from, Lid lid, const sim::DevicePort& to) const;

  World& world_;
  std::vector<const sim::DevicePort*> hosts_;
  std::deque<Witness> witnesses_;  // by manager
  std::vector<Link> links_;        // by PortIndex
  std::vector<Destination> destinations_;
};

}  // namespace weft::test
