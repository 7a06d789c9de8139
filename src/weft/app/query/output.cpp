#include "weft/app/query/output.hpp"

#include <nlohmann/json.hpp>

#include "weft/base/text.hpp"
#include "weft/wire/field_text.hpp"

namespace weft::app {
namespace {

using wire::Field;
using wire::Format;

nlohmann::ordered_json entry_as_json(const Field& field, wire::ByteSpan bytes, std::size_t entry) {
  if (field.format == Format::secret) return nullptr;
  if (field.hex || (field.format != Format::decimal && field.format != Format::flag)) {
    return wire::format_field(field, bytes, entry);
  }
  const std::uint64_t value =
      wire::read_bits(bytes.data(), field.offset + entry * field.width, field.width);
  if (field.format == Format::flag) return value != 0;
  return value;
}

nlohmann::ordered_json layout_as_json(std::span<const Field> fields, wire::ByteSpan bytes) {
  nlohmann::ordered_json object;
  for (const Field& field : fields) {
    auto& value = object[std::string(field.name)];
    if (field.format == Format::nested) {
      value = layout_as_json(field.members(), bytes.subspan(field.offset / 8));
    } else if (field.count == 1) {
      value = entry_as_json(field, bytes, 0);
    } else {
      for (std::size_t i = 0; i < field.count; ++i) value.push_back(entry_as_json(field, bytes, i));
    }
  }
  return object;
}

void print_layout(std::span<const Field> fields, wire::ByteSpan bytes, std::size_t indent,
                  std::size_t first_entry = 0) {
  constexpr std::size_t kValueColumn = 38;
  for (const Field& field : fields) {
    if (field.format == Format::nested) {
      fmt::print("{:{}}{}\n", "", indent, field.name);
      print_layout(field.members(), bytes.subspan(field.offset / 8), indent + 2);
      continue;
    }
    const std::size_t per_line = field.width > 16 ? 2 : 8;
    for (std::size_t first = 0; first < field.count; first += per_line) {
      const std::size_t end = std::min<std::size_t>(first + per_line, field.count);
      std::string label(field.name);
      if (field.count > 1)
        label += fmt::format(" {}-{}", first_entry + first, first_entry + end - 1);
      fmt::print("{:{}}{:<{}}", "", indent, label, kValueColumn - indent);
      for (std::size_t i = first; i < end; ++i) {
        fmt::print(" {:>{}}", wire::format_field(field, bytes, i), field.count > 1 ? 3 : 1);
      }
      fmt::print("\n");
    }
  }
}

std::string_view source_of(const wire::AttributeType& type) {
  if (type.mgmt_class == wire::MgmtClass::sa) return "sa";
  return type.mgmt_class == wire::MgmtClass::performance ? "performance" : "node";
}

void collect_field_names(std::span<const Field> fields, const std::string& prefix,
                         std::vector<std::string>& names) {
  for (const Field& field : fields) {
    const std::string name = prefix + std::string(field.name);
    if (field.format != Format::nested) names.push_back(name);
    collect_field_names(field.members(), name + ".", names);
  }
}

}  // namespace

void print_records(const wire::AttributeType& type, const mad::SaRecords& records, bool is_table,
                   std::size_t first_entry, bool json) {
  if (json && is_table) fmt::print("[");
  for (std::size_t i = 0; i < records.size(); ++i) {
    // An SMP holds only the start of a Notice.
    std::vector<std::uint8_t> bytes(records[i].begin(), records[i].end());
    bytes.resize(type.size);
    if (json) {
      fmt::print("{}{}", i == 0 ? "" : ",\n", layout_as_json(type.fields, bytes).dump(2));
    } else {
      fmt::print("{}{}\n", i == 0 ? "" : "\n", type.name);
      print_layout(type.fields, bytes, 2, first_entry);
    }
  }
  if (json) fmt::print("{}\n", is_table ? "]" : "");
  if (!json && is_table) fmt::print(stderr, "{}\n", count_of(records.size(), "record"));
}

void print_attribute_list(std::span<const wire::AttributeType* const> types, bool json) {
  nlohmann::ordered_json list;
  for (const wire::AttributeType* type : types) {
    list.push_back({{"name", type->name}, {"source", source_of(*type)}});
    if (!json) fmt::print("{:<12} {}\n", source_of(*type), type->name);
  }
  if (json) fmt::print("{}\n", list.dump(2));
}

void print_field_list(const wire::AttributeType& type, bool json) {
  std::vector<std::string> names;
  collect_field_names(type.fields, "", names);
  if (json) {
    fmt::print("{}\n", nlohmann::ordered_json(names).dump(2));
    return;
  }
  for (const std::string& name : names) fmt::print("{}\n", name);
}

}  // namespace weft::app
