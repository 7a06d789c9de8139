#pragma once

#include <string>
#include <string_view>

#include "weft/fabric/write.hpp"

namespace weft::test {

/// Two switches and an adapter with a port on each, as ibnetdiscover prints them.
inline const std::string& sample_net() {
  static const std::string text = R"(#
# Topology file: generated on Sun Feb 21 16:30:17 2021

vendid=0x2c9
devid=0xd2f0
sysimgguid=0xa0
switchguid=0xa0(a0)
Switch	8 "S-00000000000000a0"		# "left" enhanced port 0 lid 1 lmc 0
[1]	"H-00000000000000c0"[1](c1) 		# "twin HCA-1" lid 4 2xNDR
[8]	"S-00000000000000b0"[7]		# "right" lid 2 4xFDR10

switchguid=0xb0(b0)
Switch	8 "S-00000000000000b0"		# "right" base port 0 lid 2 lmc 0
[2]	"H-00000000000000c0"[2](c2) 		# "twin HCA-1" lid 3 4xXDR
[7]	"S-00000000000000a0"[8]		# "left" lid 1 4xFDR10

devid=0x101b
caguid=0xc0
Ca	2 "H-00000000000000c0"		# "twin HCA-1"
[1](c1) 	"S-00000000000000a0"[1]		# lid 4 lmc 1 "left" lid 1 2xNDR
[2](c2) 	"S-00000000000000b0"[2]		# lid 3 lmc 0 "right" lid 2 4xXDR
)";
  return text;
}

/// The same with -p.
inline const std::string& sample_port_list() {
  static const std::string text =
      R"(DR path slid 0; dlid 0; 0 -> new Channel Adapter {00000000000000c0} portnum 1 lid 0-0 ""
CA     3  2 0x00000000000000c2 4x XDR - SW     2  2 0x00000000000000b0 ( 'twin HCA-1' - 'right' )
CA     4  1 0x00000000000000c1 2x NDR - SW     1  1 0x00000000000000a0 ( 'twin HCA-1' - 'left' )
SW     2  8 0x00000000000000b0 4x SDR                                    'right'
SW     2  7 0x00000000000000b0 4x FDR10 - SW     1  8 0x00000000000000a0 ( 'right' - 'left' )
SW     2  2 0x00000000000000b0 4x XDR - CA     3  2 0x00000000000000c2 ( 'right' - 'twin HCA-1' )
SW     1  8 0x00000000000000a0 4x FDR10 - SW     2  7 0x00000000000000b0 ( 'left' - 'right' )
SW     1  1 0x00000000000000a0 2x NDR - CA     4  1 0x00000000000000c1 ( 'left' - 'twin HCA-1' )
)";
  return text;
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline std::string as_text(const fabric::Topology& topology) {
  std::string text;
  fabric::write_topology(topology, [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace weft::test
