#include "weft/report/refusals.hpp"

#include <algorithm>
#include <array>

#include "weft/base/text.hpp"

namespace weft::report {
namespace {

constexpr std::size_t kMostRefusals = 1000;

struct Wording {
  std::string_view phrase;  // of sm::describe_refusals()
  std::string_view setting;
  std::string_view habit;
};

constexpr auto kWordings = std::to_array<Wording>({
    {" refuses the PortInfo modifier", "extended_modifier", "refuses-extended-modifier"},
    {" refuses the widths and speeds", "rates", ""},
    {" refuses its SubnetTimeOut", "lifetimes", ""},
    {" refuses its error thresholds", "error_thresholds", "refuses-thresholds"},
    {" refuses its VLHighLimit", "high_limit", ""},
    {" refuses the MTU or the VLs", "port0_link", "keeps-port0-lanes"},
    {" does not keep the MTU and the VLs", "new_link_settings", ""},
    {" refuses the setting for FDR10", "fdr10", ""},
    {" offers MulticastFDBTop but refuses it", "multicast_top", "refuses-mft-top"},
    {" refuses its LifeTimeValue", "switch_lifetime", "refuses-lifetime"},
    {" refuses the P_Keys of its port 0", "port0_keys", "refuses-port0-keys"},
    {" refused its QoS tables", "qos_tables", ""},
    {" goes on routing adaptively", "end_of_adaptive_routing", ""},
});

/// The node with the longest name that ends the text, with or without "port N".
std::optional<NodeIndex> last_named(std::string_view text, const Topology& topology) {
  const std::string_view stem = text.substr(0, text.find_last_not_of("0123456789") + 1);
  constexpr std::string_view kPort = " port ";
  if (stem.ends_with(kPort)) text = stem.substr(0, stem.size() - kPort.size());
  std::optional<NodeIndex> named;
  std::size_t longest = 0;
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    const std::string name = topology.name(node);
    if (name.size() <= longest || !text.ends_with(name)) continue;
    if (name.size() < text.size() && text[text.size() - name.size() - 1] != ' ') continue;
    named = node;
    longest = name.size();
  }
  return named;
}

/// From "... (1,200 more ports alike)."
std::uint64_t count_others(std::string_view text) {
  const std::size_t end = text.find(" more port");
  const std::size_t open = text.rfind('(', end);
  if (end == std::string_view::npos || open == std::string_view::npos) return 0;
  std::string digits(text.substr(open + 1, end - open - 1));
  std::erase(digits, ',');
  return parse_number(digits).value_or(0);
}

}  // namespace

void find_refusals(std::string_view text, const Topology& topology, std::vector<Refusal>& found) {
  for (const Wording& wording : kWordings) {
    std::size_t at = text.size();
    // The latest first, since a long log may hold more than is kept.
    for (std::size_t seen = 0; seen < kMostRefusals && found.size() < kMostRefusals; ++seen) {
      at = text.substr(0, at).rfind(wording.phrase);
      if (at == std::string_view::npos) break;
      const Refusal refusal{wording.setting, wording.habit,
                            last_named(text.substr(0, at), topology),
                            1 + count_others(text.substr(at, text.find('\n', at) - at))};
      const auto is_same = [&](const Refusal& other) {
        return other.setting == refusal.setting && other.node == refusal.node;
      };
      if (std::ranges::none_of(found, is_same)) found.push_back(refusal);
    }
  }
}

}  // namespace weft::report
