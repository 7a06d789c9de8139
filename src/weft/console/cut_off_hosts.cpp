#include "weft/console/cut_off_hosts.hpp"

#include <algorithm>

#include "weft/sm/state/stored_numbers.hpp"

namespace weft::console {
namespace {

constexpr std::string_view kCutOffItem = "cut-off-hosts";

}  // namespace

Result<std::set<Guid>> load_cut_off_hosts(sm::Store& store) {
  return sm::load_numbers(store, kCutOffItem).map([](const std::vector<std::uint64_t>& numbers) {
    return std::set<Guid>(numbers.begin(), numbers.end());
  });
}

Result<void> save_cut_off_hosts(sm::Store& store, const std::set<Guid>& ports) {
  std::vector<std::uint64_t> numbers(ports.size());
  std::ranges::transform(ports, numbers.begin(), &Guid::value);
  return sm::save_numbers(store, kCutOffItem, numbers);
}

}  // namespace weft::console
