#pragma once

#include <span>

#include "weft/mad/sa_client.hpp"
#include "weft/wire/catalog.hpp"

namespace weft::app {

/// As JSON, a table is an array, and anything else an object.
void print_records(const wire::AttributeType& type, const mad::SaRecords& records, bool is_table,
                   std::size_t first_entry, bool json);

void print_attribute_list(std::span<const wire::AttributeType* const> types, bool json);
void print_field_list(const wire::AttributeType& type, bool json);

}  // namespace weft::app
