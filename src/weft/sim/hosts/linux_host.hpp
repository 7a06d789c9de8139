#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/sim/hosts/mad_layer.hpp"
#include "weft/wire/sa_paths.hpp"

namespace weft::sim {

/// ff12:401b:PKEY::ffff:ffff
Gid broadcast_group_of(PKey partition);

/// What Linux asks of the subnet administrator for one port, with an IPoIB interface in each of
/// the port's partitions. The masks, timeouts and retries are the kernel's.
class LinuxHost final : private MadLayer::Receiver {
 public:
  enum class Resolver : std::uint8_t { ipoib, rdma_cm };
  using PathCallback = std::function<void(const Result<wire::PathRecord>&)>;

  struct Group {
    PKey partition;
    std::uint8_t join_state = wire::join_state::kFullMember;
    std::optional<wire::McMemberRecord> membership;  // the SA's answer, while joined
    std::optional<Error> failure;                    // of the last attempt

    std::uint32_t transaction = 0;  // of the join under way
    TimePoint next_attempt;
    Duration backoff = std::chrono::seconds(1);
  };

  /// `neighbours` are the port GUIDs to which it keeps a path, in its first partition.
  LinuxHost(MadLayer& layer, mad::Scheduler& scheduler, bool ipv6,
            const std::vector<Guid>& neighbours);
  LinuxHost(const LinuxHost&) = delete;
  LinuxHost& operator=(const LinuxHost&) = delete;
  /// Like a crash: nothing is sent.
  ~LinuxHost();

  /// Stays in a further group from now on, creating it like the partition's broadcast group.
  void join(const Gid& mgid, PKey partition,
            std::uint8_t join_state = wire::join_state::kFullMember);
  void leave(const Gid& mgid);
  /// Leaves every group, as when the interfaces are taken down, and does no more.
  void shut_down();

  /// `done` runs once, unless the host is destroyed first.
  void resolve(const Gid& destination, PKey partition, Resolver resolver, PathCallback done);

  bool is_up() const { return is_up_; }
  /// The groups that it is in or is trying to join.
  const std::map<Gid, Group>& groups() const { return groups_; }
  std::size_t neighbour_count() const { return neighbours_.size(); }
  std::size_t resolved_neighbours() const;

 private:
  using Answer = std::function<void(const Result<wire::ByteSpan>&)>;

  struct Neighbour {
    Guid guid;
    bool asked = false;
    bool resolved = false;
    TimePoint next_attempt;
  };

  void on_packet(const mad::Address& from, wire::ByteSpan packet) override;
  void on_timeout(const mad::Address& to, const wire::MadHeader& request) override;
  void on_port_event(bool reregister) override;

  void review_at(TimePoint when);
  void review();
  void start_afresh();
  std::map<Gid, Group> wanted_groups() const;
  const wire::McMemberRecord* broadcast_membership(PKey partition) const;
  void send_join(const Gid& mgid, Group& group);
  void on_join_answer(const Gid& mgid, std::uint32_t transaction,
                      const Result<wire::ByteSpan>& answer);
  void send_leave(const Gid& mgid, std::uint8_t join_state, unsigned repeats);
  void fetch_class_port_info(unsigned repeats);
  void resolve_neighbours();

  void ask(wire::Method method, wire::AttributeId attribute, std::uint64_t mask,
           wire::ByteSpan record, Duration timeout, Answer answer);
  void complete(std::uint64_t transaction_id, const Result<wire::ByteSpan>& result);

  MadLayer& layer_;
  mad::Scheduler& scheduler_;
  bool ipv6_;
  mad::AgentId agent_;
  bool is_up_ = false;
  bool is_shut_down_ = false;
  bool must_start_afresh_ = false;
  Lid lid_;
  std::map<Gid, Group> groups_;
  std::multiset<Gid> leaving_;  // as in Linux, a join waits for the leave before it
  std::map<Gid, Group> further_groups_;
  std::vector<Neighbour> neighbours_;
  std::uint32_t last_transaction_ = 0;
  std::map<std::uint32_t, Answer> answers_;
  TimePoint review_due_;
  mad::Timer review_timer_;
  mad::Timer class_port_info_timer_;
};

}  // namespace weft::sim
