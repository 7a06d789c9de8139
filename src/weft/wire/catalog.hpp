#pragma once

// Every attribute that weft knows, for code that learns which one it has only at run time.

#include <functional>
#include <span>
#include <string_view>

#include "weft/wire/mad.hpp"

namespace weft::wire {

struct AttributeType {
  MgmtClass mgmt_class;  // `smp` stands for both SMP classes
  AttributeId id;
  std::string_view name;
  std::size_t size;
  std::span<const Field> fields;
};

std::span<const AttributeType> known_attributes();

/// Null if it is not a known one.
const AttributeType* find_attribute(MgmtClass mgmt_class, AttributeId id);

/// Visits the fields that hold values, with offsets from the start of the outermost layout.
void for_each_leaf(std::span<const Field> fields, const std::function<void(const Field&)>& visit);

}  // namespace weft::wire
