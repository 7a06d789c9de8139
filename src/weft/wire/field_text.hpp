#pragma once

#include <string>
#include <string_view>

#include "weft/base/result.hpp"
#include "weft/wire/field.hpp"

namespace weft::wire {

/// One entry of a field that is not nested, safe to print. Keys are never shown.
std::string format_field(const Field& field, ByteSpan layout, std::size_t entry = 0);

/// The reverse, for a field that is neither nested nor a table. Names match in any case, and a
/// number can stand for one.
Result<void> parse_field(const Field& field, std::string_view text, MutableByteSpan layout);

/// Whether two names are the same but for case, blanks, '_' and '-'.
bool same_name(std::string_view a, std::string_view b);

}  // namespace weft::wire
