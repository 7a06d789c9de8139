#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>

#include "weft/sa/core/answer.hpp"
#include "weft/sa/core/request.hpp"
#include "weft/wire/notice.hpp"
#include "weft/wire/sa_paths.hpp"
#include "weft/wire/tables.hpp"

namespace weft::sa {

/// Answers the requests for one attribute. One port's Sets and Deletes arrive in the order sent,
/// and before any query that it sent after them.
class Handler {
 public:
  virtual ~Handler() = default;

  virtual Answer answer(const Request& request) = 0;

  /// Comes before any request that is answered from `view`, and in every repair: be quick.
  virtual void on_publish(const std::shared_ptr<const SubnetView>& /*view*/) {}

  /// Another manager has the subnet. Deferred requests are forgotten.
  virtual void on_withdraw() {}
};

/// What multicast knows and other records need.
class MulticastSource {
 public:
  /// The group's parameters, without PortGID and JoinState.
  virtual std::optional<wire::McMemberRecord> find_group(const Gid& mgid) const = 0;
  /// Where groups share the MLID, any of them.
  virtual std::optional<wire::McMemberRecord> find_group(Lid mlid) const = 0;

  /// How many blocks of the multicast tables, from the first, hold an MLID in use.
  virtual std::size_t blocks_in_use() const = 0;
  /// As a switch, named by its node GUID, has acknowledged it; empty if it has not.
  virtual wire::MulticastForwardingTable forwarding_block(Guid node, std::size_t block,
                                                          std::size_t position) const = 0;

 protected:
  ~MulticastSource() = default;
};

/// The administrator as its handlers see it. A handler must stay alive while it can be called.
class Desk {
 public:
  /// Other methods are refused before they reach the handler.
  virtual void serve(wire::AttributeId attribute, std::initializer_list<wire::Method> methods,
                     Handler& handler) = 0;

  virtual void set_multicast(const MulticastSource& source) = 0;

  /// Answers a request for which the handler returned Answer::later(). Until then repeats of it
  /// are dropped, and the port's later requests go on. Does nothing if the request is forgotten.
  virtual void complete(RequestId request, Answer answer) = 0;

  /// Reports trap 66 or 67 to the subscribers in the group's partition.
  virtual void announce_group(wire::TrapNumber trap, const Gid& mgid, PKey partition) = 0;

 protected:
  ~Desk() = default;
};

}  // namespace weft::sa
