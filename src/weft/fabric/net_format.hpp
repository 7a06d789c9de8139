#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "weft/base/line_reader.hpp"
#include "weft/base/scanner.hpp"
#include "weft/fabric/format.hpp"

namespace weft::fabric {

/// Reads the output of ibnetdiscover (plain, -g, --full) and ibsim's net files, which extend it.
class NetFormat final : public Format {
 public:
  explicit NetFormat(const LineReader& file) : file_(file) {}

  std::string_view name() const override { return "the output of ibnetdiscover"; }
  /// It passes over lines that are no part of the format, such as banners and prompts. Both ends of
  /// every cable are listed, so a line that was damaged past recognition is missed later.
  bool recognises(std::string_view /*line*/) const override { return true; }
  Result<void> read(std::string_view line) override;
  Result<const Records*> finish() override { return &records_; }

 private:
  /// ibsim's masks of enabled widths and speeds, for cables that state no rate.
  struct EnabledRates {
    std::uint64_t width = 2;
    std::uint64_t speed = 1;
    std::uint64_t extended_speed = 0;

    /// Applies `w=2 s=4 e=0`, found among other words.
    EnabledRates with_options(Scanner text) const;
    wire::LinkRate fastest() const;
  };

  Result<void> read_setting(Scanner line);
  Result<void> read_guid_setting(wire::NodeType type, Scanner line);
  Result<void> read_node(wire::NodeType type, Scanner line);
  Result<void> name_node(Records::NodeRecord& record, std::string_view name);
  Result<void> read_cable_end(Scanner line);
  Result<PortNumber> read_port(Scanner& line, Guid& guid) const;
  Result<void> read_address(Scanner text, Port& port) const;

  const LineReader& file_;
  Records records_;

  // Settings hold for the nodes that follow them. The arrays are indexed by NodeType, and start
  // where ibsim starts, so that tables dumped from it fit a file that states no GUIDs.
  std::array<std::uint64_t, 4> base_guid_{0, 0x10'0000, 0x20'0000, 0};
  std::array<std::uint64_t, 4> next_guid_ = base_guid_;
  std::uint64_t vendor_id_ = 0;
  std::uint64_t device_id_ = 0;
  EnabledRates enabled_;

  // For the next node only.
  Guid stated_guid_;
  Guid system_guid_;
  Guid port0_guid_;
};

}  // namespace weft::fabric
