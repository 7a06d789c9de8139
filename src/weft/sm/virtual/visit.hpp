#pragma once

#include <functional>
#include <optional>

#include "weft/fabric/key_blocks.hpp"
#include "weft/sm/virtual/ledger.hpp"
#include "weft/sm/virtual/scene.hpp"

namespace weft::sm {

/// Brings one adapter's virtual ports in line with the scene, one SMP at a time. The scene may
/// change meanwhile, so each write is decided just before it is sent.
class Visit {
 public:
  struct Errand {
    bool must_read = false;
    bool has_trapped = false;
    bool must_reregister = false;
    /// Ports to read again in full, though they are Active. 0 is the physical port's.
    std::set<wire::VPortIndex> doubted;
  };

  struct Outcome {
    std::optional<mad::Failure> failure;  // of the adapter as a whole
    /// The first port that refused something, and why.
    std::optional<std::pair<wire::VPortIndex, mad::Failure>> refusal;
    bool is_cut_short = false;  // by a sweep, or by what it has met
    bool has_reregistered = false;
  };

  struct Site {
    mad::Scheduler& scheduler;
    discover::Courier& courier;
    VirtualLedger& ledger;
    const VirtualScene& scene;
    /// Whether a port may be activated, or be given a key or a LID, at this moment.
    std::function<bool()> may_add;
  };

  /// The adapter must be reachable. `done` may destroy the visit, and may run from within start().
  Visit(const Site& site, Guid host, Errand errand, std::function<void(const Outcome&)> done)
      : site_(site),
        directory_(*site.ledger.directory()),
        host_(host),
        errand_(std::move(errand)),
        done_(std::move(done)) {}
  void start();

  /// Whether it has sent a write that gives a port something.
  bool has_added() const { return has_added_; }

 private:
  using Next = std::function<void()>;

  void take_adapter(const wire::VirtualizationInfo& info);
  void write_adapter(bool is_enabled, bool state_change);
  void read_ports(const wire::VirtualizationInfo& info);
  void tend_base();
  void tend_from(std::size_t index);
  void change_lid(const VirtualPort& port);
  void admit(const VirtualPort& port);
  void activate(const VirtualPort& port);
  void confirm_keys(const VirtualPort& port);
  void undo_activation(const VirtualPort& port);
  void reregister();
  /// The blocks that differ from what the port is known to hold, or all if that is not known.
  /// Block 0 goes last, as a reset shows there.
  void write_table(const VirtualPort& port, std::vector<PKey> wanted, Next next,
                   std::size_t below = fabric::kLargestKeyTable);

  template <class Attribute>
  void set(std::uint32_t modifier, const Attribute& value,
           std::function<void(const Attribute&)> next, std::optional<VirtualPort> port = {});
  /// A refusal for one port costs only that port.
  void fail(const mad::Failure& failure, const std::optional<VirtualPort>& port);
  /// Ends the visit unless the adapter can still be reached, and that port is still the one that
  /// was meant.
  bool is_current(const std::optional<VirtualPort>& port = {});
  bool may_add();
  VirtualPort record_of(wire::VPortIndex index) const;
  void record(VirtualPort port);
  const VirtualAdapter& adapter() const { return *directory_.adapter(host_); }
  mad::SmpTarget agent() const;
  void end();

  Site site_;
  fabric::VirtualDirectory& directory_;
  Guid host_;
  Errand errand_;
  std::function<void(const Outcome&)> done_;
  Outcome outcome_;
  unsigned adapter_writes_ = 0;
  bool has_enabled_ = false;
  bool has_added_ = false;
  bool is_base_fresh_ = false;
};

}  // namespace weft::sm
