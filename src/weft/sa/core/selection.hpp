#pragma once

// What the records that describe endports have in common.

#include <cstddef>
#include <optional>
#include <utility>

#include "weft/sa/core/answer.hpp"
#include "weft/sa/core/request.hpp"

namespace weft::sa {

/// The endports that a query can be about: one, or all that the requester may see.
class Selection {
 public:
  explicit Selection(const Request& request) : viewer_(request.viewer()) {}

  /// Narrows it to the port that a LID of the query names, if it has that field. Records carry base
  /// LIDs, so the query's becomes one.
  template <class Record>
  void by_lid(wire::Query<Record>& query, const wire::TypedField<Record, Lid>& field) {
    if (!query.has(field)) return;
    by(wire::read_field<Lid>(query.record.bytes.data(), field.offset, field.width));
    if (size() != 0) query.with(field, viewer_.view->lid_of(at(0)));
  }

  template <class Name>
  void by(const Name& name) {
    only_ = viewer_.find(name);
  }

  const Viewer& viewer() const { return viewer_; }
  const SubnetView& view() const { return *viewer_.view; }

  std::size_t size() const { return only_ ? (*only_ ? 1 : 0) : view().endports().size(); }

  /// None in place of a port that the requester may not see.
  PortRef at(std::size_t index) const {
    if (only_) return *only_;
    const PortRef port = view().endports()[index];
    return viewer_.may_see(port) ? port : PortRef{};
  }

 private:
  Viewer viewer_;
  std::optional<PortRef> only_;
};

/// Calls `visit` with each port that is reached through an endport: all of a switch, or itself.
template <class Visit>
void for_each_port_at(const SubnetView& view, PortRef endport, Visit visit) {
  if (!view.topology().node(endport.node).is_switch()) return visit(endport);
  for (const PortRef port : view.topology().sockets(endport.node, 0)) visit(port);
}

/// Keeps the records that a query matches.
template <class Record>
struct Sieve {
  const wire::RecordMatcher& matcher;
  RecordBytes& records;

  void offer(const Record& record) const {
    if (matcher.matches(record.bytes)) append(records, record);
  }
};

/// The table of what `describe(viewer, endport, sieve)` offers and the query matches.
template <class Record, class Describe>
Answer endport_table(Selection selection, wire::RecordMatcher matcher, std::size_t ports_per_step,
                     Describe describe) {
  const std::size_t size = selection.size();
  auto step = [=, selection = std::move(selection), matcher = std::move(matcher)](
                  std::size_t index, RecordBytes& records) {
    for (std::size_t i = index * ports_per_step; i < size && i < (index + 1) * ports_per_step;
         ++i) {
      const PortRef port = selection.at(i);
      if (port) describe(selection.viewer(), port, Sieve<Record>{matcher, records});
    }
  };
  return Answer::table<Record>(steps_for(size, ports_per_step), std::move(step));
}

}  // namespace weft::sa
