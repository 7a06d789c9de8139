#include "weft/console/exchange.hpp"

namespace weft::console {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{64} << 10U;

}  // namespace

std::string_view Request::parameter(std::string_view name) const {
  const auto found = query.find(name);
  return found != query.end() ? found->second : std::string_view();
}

void Body::append(std::string text) {
  append(1, [text = std::move(text)](std::size_t, std::string& out) { out += text; });
}

void Body::append(std::size_t items, WriteItem write) {
  if (items != 0) parts_.push_back({items, std::move(write)});
}

std::string Body::read() {
  std::string piece;
  while (!parts_.empty() && piece.size() < kPieceBytes) {
    Part& part = parts_.front();
    part.write(part.next++, piece);
    if (part.next == part.items) parts_.pop_front();
  }
  return piece;
}

}  // namespace weft::console
