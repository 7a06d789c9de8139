#include "weft/diag/stock.hpp"

#include <algorithm>
#include <array>

#include "weft/base/text.hpp"
#include "weft/diag/chart.hpp"
#include "weft/diag/majority.hpp"
#include "weft/wire/adaptive.hpp"

namespace weft::diag {
namespace {

/// One trait of many devices or links, each of which is compared with those of its kind.
class TraitSurvey {
 public:
  explicit TraitSurvey(std::string_view trait) : trait_(trait) {}

  void add(PortRef where, const std::string& kind, const std::string& value) {
    if (value.empty()) return;
    Majority<std::string>& group = kinds_[kind];
    group.add(value);
    entries_.push_back({where, &group, value});
  }

  void note_odd_ones(const Topology& topology, std::vector<Oddity>& found) const {
    for (const auto& [where, group, value] : entries_) {
      const auto& [usual, votes] = group->leader();
      if (value == usual || !group->is_clear()) continue;
      const std::string name =
          where.number == 0
              ? topology.name(where)
              : "The link " + fabric::cable_name(topology, where, topology.port(where).peer);
      found.push_back({where, fmt::format("{} has {} {}; {} like it have {}.", name, trait_, value,
                                          count_of(votes, "other"), usual)});
    }
  }

 private:
  struct Entry {
    PortRef where;
    const Majority<std::string>* group;
    std::string value;
  };

  std::string_view trait_;
  std::map<std::string, Majority<std::string>> kinds_;
  std::vector<Entry> entries_;
};

/// One value for a cable: that of both its ends, or the two.
std::string of_both_ends(const std::string& near, const std::string& far) {
  if (near.empty() || far.empty() || near == far) return near.empty() ? far : near;
  return fmt::format("{} and {}", std::min(near, far), std::max(near, far));
}

}  // namespace

std::string model_name(const fabric::Node& node) {
  constexpr auto kModels =
      std::to_array<std::pair<std::uint16_t, std::string_view>>({{0x1003, "ConnectX-3"},
                                                                 {0x1007, "ConnectX-3 Pro"},
                                                                 {0x1011, "Connect-IB"},
                                                                 {0x1013, "ConnectX-4"},
                                                                 {0x1017, "ConnectX-5"},
                                                                 {0x1019, "ConnectX-5 Ex"},
                                                                 {0x101B, "ConnectX-6"},
                                                                 {0x1021, "ConnectX-7"},
                                                                 {0x1023, "ConnectX-8"},
                                                                 {0xA2D6, "BlueField-2"},
                                                                 {0xA2DC, "BlueField-3"},
                                                                 {0xBD36, "InfiniScale IV"},
                                                                 {0xC738, "SwitchX"},
                                                                 {0xCB20, "Switch-IB"},
                                                                 {0xCF08, "Switch-IB 2"},
                                                                 {0xD2F0, "Quantum"},
                                                                 {0xD2F2, "Quantum-2"},
                                                                 {0xD2F4, "Quantum-3"}});
  for (const auto& [id, name] : kModels) {
    if (id == node.device_id && node.vendor_id == wire::kMellanoxVendorId) return std::string(name);
  }
  return fmt::format("vendor {:#x} device {:#x}", node.vendor_id, node.device_id);
}

std::string fec_name(wire::Fec fec) {
  return name_of(fec).empty() ? fmt::format("code {}", static_cast<unsigned>(fec))
                              : std::string(name_of(fec));
}

std::optional<Stock::Plug> decode_plug(wire::ByteSpan page) {
  constexpr std::array<std::uint8_t, 3> kSff8636Plugs{0x0C, 0x0D, 0x11};  // QSFP, QSFP+, QSFP28
  constexpr std::array<std::uint8_t, 3> kCmisPlugs{0x18, 0x19, 0x1E};     // QSFP-DD, OSFP, QSFP112
  constexpr std::size_t kStart = wire::PlugLayout::kIdentifier;
  const bool is_cmis = std::ranges::count(kCmisPlugs, page[0]) != 0;
  if (!is_cmis && std::ranges::count(kSff8636Plugs, page[0]) == 0) return std::nullopt;
  const wire::PlugLayout& layout = is_cmis ? wire::kCmisLayout : wire::kSff8636Layout;
  const auto text_at = [&](std::size_t place) {
    const auto bytes = page.subspan(place - kStart, wire::PlugLayout::kTextSize);
    return printable(std::string(bytes.begin(), std::ranges::find(bytes, 0)));
  };
  // CMIS has a power of ten in the top two bits.
  constexpr std::array kMetresPerStep{0.1, 1.0, 10.0, 100.0};
  const std::uint8_t length = page[layout.length - kStart];
  return Stock::Plug{text_at(layout.vendor), text_at(layout.part), text_at(layout.serial),
                     is_cmis ? (length & 0x3FU) * kMetresPerStep.at(length >> 6U) : length};
}

std::vector<Oddity> find_odd_stock(const Topology& topology, const Stock& stock) {
  TraitSurvey models("the model");
  TraitSurvey firmware("firmware");
  for (NodeIndex index = 0; index < topology.nodes().size(); ++index) {
    const fabric::Node& node = topology.node(index);
    if (node.is_built_in) continue;
    const Stock::Device& device = stock.devices[index];
    models.add({index, 0}, fmt::format("{} {}", name_of(node.type), adapter_name(node)),
               model_name(node));
    firmware.add({index, 0}, model_name(node) + device.psid, device.firmware);
  }
  TraitSurvey makers("a cable by");
  TraitSurvey correction("error correction");
  for (const PortRef end : fabric::list_cables(topology)) {
    const fabric::Port& port = topology.port(end);
    const auto maker_at = [&](PortRef ref) {
      return stock.socket(ref).plug.value_or(Stock::Plug()).vendor;
    };
    const auto fec_at = [&](PortRef ref) {
      const std::optional<wire::Fec>& fec = stock.socket(ref).fec;
      return fec ? fec_name(*fec) : "";
    };
    const std::string kind = fmt::format("{} {}", name_of(port.rate.speed), topology.is_trunk(end));
    makers.add(end, kind, of_both_ends(maker_at(end), maker_at(port.peer)));
    correction.add(end, kind, of_both_ends(fec_at(end), fec_at(port.peer)));
  }
  std::vector<Oddity> found;
  for (const TraitSurvey* survey : {&firmware, &models, &correction, &makers})
    survey->note_odd_ones(topology, found);
  return found;
}

}  // namespace weft::diag
