#include "weft/wire/sa_match.hpp"

#include <bit>

namespace weft::wire {

RecordMatcher::RecordMatcher(std::span<const Field> fields, ByteSpan query, std::uint64_t mask,
                             std::uint32_t attribute_modifier)
    : query_(query.begin(), query.end()) {
  for (const Field& field : fields) add(field, 0, mask, attribute_modifier >> 31U != 0);
}

void RecordMatcher::add(const Field& field, std::size_t base, std::uint64_t mask,
                        bool capability_subset) {
  const std::size_t offset = base + field.offset;
  assert(offset + field.width <= query_.size() * 8);
  if (field.format == Format::nested && field.mask == 0) {
    for (const Field& member : field.members()) add(member, offset, mask, capability_subset);
    return;
  }
  if (field.format == Format::nested && !std::has_single_bit(field.mask)) {
    const Field& entries = field.members().front();
    for (std::size_t i = 0; i < entries.count; ++i) {
      if ((mask >> (std::countr_zero(field.mask) + i) & 1U) == 0) continue;
      tests_.push_back({.offset = offset + i * entries.width, .width = entries.width});
    }
    return;
  }
  if ((mask & field.mask) == 0 || field.match == Match::none) return;

  Test test{offset, field.width, field.match, field.format == Format::text};
  if (field.match == Match::capabilities) {
    test.match = capability_subset ? Match::all_bits : Match::equal;
  }
  const bool has_selector = field.match == Match::selected || field.match == Match::selected_rate;
  if (has_selector && (mask & field.mask >> 1U) != 0) {
    test.selector = read_field<Selector>(query_.data(), offset - 2, 2);
  }
  tests_.push_back(test);
}

bool RecordMatcher::passes(const Test& test, const std::uint8_t* record) const {
  if (test.is_text) {
    return read_field<std::string_view>(record, test.offset, test.width) ==
           read_field<std::string_view>(query_.data(), test.offset, test.width);
  }
  if (test.width > 64) {
    return std::ranges::equal(read_field<ByteSpan>(record, test.offset, test.width),
                              read_field<ByteSpan>(query_.data(), test.offset, test.width));
  }
  const std::uint64_t actual = read_bits(record, test.offset, test.width);
  const std::uint64_t asked = read_bits(query_.data(), test.offset, test.width);
  switch (test.match) {
    case Match::all_bits: return (actual & asked) == asked;
    case Match::partition: return partition_of(PKey(actual)) == partition_of(PKey(asked));
    case Match::selected: return satisfies(actual, test.selector, asked);
    case Match::selected_rate:
      return satisfies(mbps_of(static_cast<Rate>(actual)), test.selector,
                       mbps_of(static_cast<Rate>(asked)));
    default: return actual == asked;
  }
}

bool RecordMatcher::matches(ByteSpan record) const {
  assert(record.size() >= query_.size());
  return std::ranges::all_of(tests_, [&](const Test& test) { return passes(test, record.data()); });
}

}  // namespace weft::wire
