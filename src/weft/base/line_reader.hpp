#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/base/result.hpp"
#include "weft/base/text.hpp"

namespace weft {

/// Hands out the lines of a text file as users save it: with any line ends, a byte-order mark,
/// blanks around each line, a terminal's colour codes and a web page's no-break spaces, none of
/// which the caller sees. It streams, so pipes work and memory does not grow with the file.
///
///     while (const auto line = lines.next()) { ... return lines.fail("expected ':'"); }
///     if (const auto whole = lines.status(); !whole) return fail(whole);
class LineReader {
 public:
  static constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20U;

  static Result<LineReader> open(const std::string& path, std::uint64_t max_bytes);

  /// Reads `text` as if it were a file called `name`.
  LineReader(std::string name, std::string_view text);

  /// Valid until the next call. Nothing at the end, and when reading fails: see status().
  std::optional<std::string_view> next();

  /// The line last handed out with the blanks around it, for a format in which tabs separate.
  std::string_view untrimmed() const { return untrimmed_; }

  /// Fails if the file could not be read to its end, is not text, or is past a limit.
  Result<void> status() const;

  const std::string& name() const { return name_; }
  /// Of the line last handed out, from 1.
  std::size_t line_number() const { return line_number_; }

  /// "file:line: cause"
  template <class... Args>
  tl::unexpected<Error> fail_at(std::size_t line, fmt::format_string<Args...> cause,
                                Args&&... args) const {
    return weft::fail("{}:{}: {}", name_, line, fmt::format(cause, std::forward<Args>(args)...));
  }
  template <class... Args>
  tl::unexpected<Error> fail(fmt::format_string<Args...> cause, Args&&... args) const {
    return fail_at(line_number_, cause, std::forward<Args>(args)...);
  }

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  bool read_more();
  std::optional<std::string_view> give_up(tl::unexpected<Error> why);

  std::string name_;
  std::unique_ptr<std::FILE, Closer> file_;  // null once it is used up
  std::string buffer_;
  std::string cleaned_;
  std::string_view untrimmed_;
  std::size_t position_ = 0;
  std::size_t line_number_ = 0;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t max_bytes_ = 0;
  Result<void> status_;
};

}  // namespace weft
