#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "weft/wire/field.hpp"
#include "weft/wire/sa_paths.hpp"

namespace weft::wire {

/// The distance between records in a table.
template <class Record>
inline constexpr std::size_t kRecordStride = (Record::kSize + 7) / 8 * 8;

/// Where `Part`, which is `Record` or is nested in it, starts, in bits.
template <class Record, class Part>
consteval std::size_t offset_of() {
  if (std::same_as<Record, Part>) return 0;
  for (const Field& field : Record::kFields) {
    // Under sanitizers GCC cannot compare addresses while compiling.
    if (field.member_count == Part::kFields.size() && field.width == Part::kSize * 8 &&
        field.members().front().name == Part::kFields.front().name) {
      return field.offset;
    }
  }
  throw "the field is not one of this record's";
}

/// A record and the component mask that says which of its fields count:
///
///   Query<NodeRecord>().with(NodeInfo::Fields::node_type, NodeType::switch_node)
template <class Record>
struct Query {
  Record record;
  std::uint64_t mask = 0;

  template <class Part, class T>
  Query& with(const TypedField<Part, T>& field, std::type_identity_t<T> value) {
    write_field<T>(record.bytes.data(), offset_of<Record, Part>() + field.offset, field.width,
                   value);
    mask |= field.mask;
    // A whole attribute is given with all its fields.
    for (const Field& member : field.members()) mask |= member.mask;
    return *this;
  }

  /// One entry of a nested table.
  template <class T, class Entry>
  Query& with(const TypedField<Record, T>& field, std::size_t index, Entry value) {
    T table = read_field<T>(record.bytes.data(), field.offset, field.width);
    table.set_entry(index, value);
    write_field<T>(record.bytes.data(), field.offset, field.width, table);
    mask |= (field.mask & -field.mask) << index;
    return *this;
  }

  /// Whether all the field's bits are in the mask.
  bool has(const Field& field) const { return field.mask != 0 && (~mask & field.mask) == 0; }
};

/// Whether `actual` is what a selector and a value ask for. `best` accepts anything.
constexpr bool satisfies(std::uint64_t actual, Selector selector, std::uint64_t asked) {
  switch (selector) {
    case Selector::greater_than: return actual > asked;
    case Selector::less_than: return actual < asked;
    case Selector::exactly: return actual == asked;
    case Selector::best: break;
  }
  return true;
}

/// A query made ready to be compared with many records, each field by its own Match rule.
/// Mask bits that name no field are ignored.
class RecordMatcher {
 public:
  RecordMatcher(std::span<const Field> fields, ByteSpan query, std::uint64_t mask,
                std::uint32_t attribute_modifier = 0);

  template <class Record>
  explicit RecordMatcher(const Query<Record>& query, std::uint32_t attribute_modifier = 0)
      : RecordMatcher(Record::kFields, query.record.bytes, query.mask, attribute_modifier) {}

  /// `record` is as long as the query's.
  bool matches(ByteSpan record) const;

 private:
  struct Test {
    std::size_t offset = 0;
    std::size_t width = 0;
    Match match = Match::equal;
    bool is_text = false;
    Selector selector = Selector::exactly;
  };

  void add(const Field& field, std::size_t base, std::uint64_t mask, bool capability_subset);
  bool passes(const Test& test, const std::uint8_t* record) const;

  std::vector<std::uint8_t> query_;
  std::vector<Test> tests_;
};

}  // namespace weft::wire
