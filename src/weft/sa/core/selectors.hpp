#pragma once

// Paths and groups have an MTU, a rate and a lifetime, each of which follows its selector.

#include "weft/wire/sa_match.hpp"

namespace weft::sa {

/// The selector of one of those three. `best` accepts anything, and so stands for a value that the
/// query leaves open.
template <class Record>
wire::Selector selector_of(const wire::Query<Record>& query, const wire::Field& value) {
  if (!query.has(value)) return wire::Selector::best;
  if ((query.mask & value.mask >> 1U) == 0) return wire::Selector::exactly;
  return wire::read_field<wire::Selector>(query.record.bytes.data(), value.offset - 2, 2);
}

/// Whether an MTU or rate that is given exists.
template <class Record>
bool has_valid_codes(const wire::Query<Record>& query) {
  constexpr wire::Selector kOpen = wire::Selector::best;
  return (selector_of(query, Record::Fields::mtu) == kOpen || is_valid(query.record.mtu())) &&
         (selector_of(query, Record::Fields::rate) == kOpen || mbps_of(query.record.rate()) != 0);
}

/// A blank record whose selectors all say `exactly`, as those of an answer do.
template <class Record>
Record exact_record() {
  Record record;
  record.set_mtu_selector(wire::Selector::exactly);
  record.set_rate_selector(wire::Selector::exactly);
  record.set_lifetime_selector(wire::Selector::exactly);
  return record;
}

}  // namespace weft::sa
