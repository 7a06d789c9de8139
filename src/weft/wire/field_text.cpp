#include "weft/wire/field_text.hpp"

#include <cctype>
#include <optional>

#include "weft/base/text.hpp"

namespace weft::wire {
namespace {

constexpr std::uint64_t kMostNamedValues = 256;

std::string folded_name(std::string_view name) {
  std::string folded;
  for (const unsigned char c : name) {
    if (c != ' ' && c != '_' && c != '-') folded += static_cast<char>(std::tolower(c));
  }
  return folded;
}

std::optional<std::uint64_t> parse_value(const Field& field, std::string_view text) {
  if (field.format == Format::flag && same_name(text, "yes")) return 1;
  if (field.format == Format::flag && same_name(text, "no")) return 0;
  for (std::uint64_t value = 0; field.namer != nullptr && value < kMostNamedValues; ++value) {
    // The unit may be left out: "100" is "100 Gb/s", not the code 100.
    const std::string_view name = field.namer(value);
    const bool has_unit = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) != 0;
    if (name.empty()) continue;
    if (same_name(name, text) || (has_unit && name.substr(0, name.find(' ')) == text)) return value;
  }
  return parse_number(text);
}

std::string choices_of(const Field& field) {
  if (field.format == Format::flag) return "yes or no";
  std::string names;
  for (std::uint64_t value = 0; field.namer != nullptr && value < kMostNamedValues; ++value) {
    const std::string_view name = field.namer(value);
    if (!name.empty()) names.append(names.empty() ? "one of " : ", ").append(name);
  }
  return names.empty() ? fmt::format("a number of at most {} bits", field.width) : names;
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) { return folded_name(a) == folded_name(b); }

std::string format_field(const Field& field, ByteSpan layout, std::size_t entry) {
  const std::size_t offset = field.offset + entry * field.width;
  assert(field.format != Format::nested && offset + field.width <= layout.size() * 8);
  switch (field.format) {
    case Format::secret: return "(hidden)";
    case Format::gid: return to_string(read_field<Gid>(layout.data(), offset, field.width));
    case Format::text:
      return printable(read_field<std::string_view>(layout.data(), offset, field.width));
    case Format::bytes: {
      std::string text;
      for (const std::uint8_t byte : read_field<ByteSpan>(layout.data(), offset, field.width)) {
        text += fmt::format("{:02x}", byte);
      }
      return text;
    }
    default: break;
  }
  const std::uint64_t value = read_bits(layout.data(), offset, field.width);
  if (field.format == Format::flag) return value != 0 ? "yes" : "no";
  if (field.namer != nullptr && !field.namer(value).empty()) return std::string(field.namer(value));
  if (field.hex || field.format == Format::hex) {
    return fmt::format("0x{:0{}x}", value, (field.width + 3) / 4);
  }
  return std::to_string(value);
}

Result<void> parse_field(const Field& field, std::string_view text, MutableByteSpan layout) {
  assert(field.offset + field.width <= layout.size() * 8);
  const auto wrong = [&](std::string_view wanted) {
    return fail("{} must be {}, not \"{}\"", field.name, wanted, printable(text));
  };
  if (field.format == Format::gid) {
    const auto gid = parse_gid(text);
    if (!gid) return wrong("a GID such as fe80::2:c903:0:1");
    write_field(layout.data(), field.offset, field.width, *gid);
  } else if (field.format == Format::text) {
    if (text.size() * 8 > field.width)
      return wrong(fmt::format("at most {} bytes", field.width / 8));
    write_field(layout.data(), field.offset, field.width, text);
  } else if (field.width > 64 || field.count > 1 || field.format == Format::nested) {
    return fail("{} cannot be given as text", field.name);
  } else {
    const auto value = parse_value(field, text);
    if (!value || (field.width < 64 && *value >> field.width != 0)) return wrong(choices_of(field));
    write_bits(layout.data(), field.offset, field.width, *value);
  }
  return {};
}

}  // namespace weft::wire
