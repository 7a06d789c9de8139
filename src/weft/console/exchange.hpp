#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace weft::console {

/// A question, as HTTP puts it. All of it is untrusted.
struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string, std::less<>> query;
  std::string body;

  /// Empty if it is missing.
  std::string_view parameter(std::string_view name) const;
  bool wants_text() const { return parameter("format") == "text" || is_for_nagios(); }
  bool is_for_nagios() const { return parameter("format") == "nagios"; }
};

/// Text that is made while it is read, so that little of it is ever in memory.
class Body {
 public:
  using WriteItem = std::function<void(std::size_t item, std::string& out)>;

  Body() = default;
  explicit Body(std::string text) { append(std::move(text)); }

  void append(std::string text);
  void append(std::size_t items, WriteItem write);

  /// Some tens of kilobytes. It is empty only at the end.
  std::string read();
  bool at_end() const { return parts_.empty(); }

 private:
  struct Part {
    std::size_t items = 0;
    WriteItem write;
    std::size_t next = 0;
  };

  std::deque<Part> parts_;
};

inline constexpr std::string_view kJsonType = "application/json";
inline constexpr std::string_view kTextType = "text/plain; charset=utf-8";

enum class Code : unsigned {
  ok = 200,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  wrong_method = 405,
  too_large = 413,
  wrong_host = 421,
  too_many_requests = 429,
  unavailable = 503,
};

struct Answer {
  Code code = Code::ok;
  std::string_view content_type = kJsonType;
  Body body;

  // For weft's own commands.
  bool shows_fault = false;
  std::uint64_t last_event = 0;

  std::string_view allowed_methods = "GET, HEAD";  // for wrong_method
};

/// `body` is in the format that the request asks for.
inline Answer answer_with(const Request& request, Body body, bool shows_fault = false) {
  return {Code::ok, request.wants_text() ? kTextType : kJsonType, std::move(body), shows_fault};
}

}  // namespace weft::console
