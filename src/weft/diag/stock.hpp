#pragma once

// What `weft inventory` lists: the make of each device and of each cable's plugs.

#include <optional>
#include <string>
#include <vector>

#include "weft/diag/odd_cabling.hpp"
#include "weft/wire/hardware_info.hpp"

namespace weft::diag {

/// Every text in it is printable(), and empty if the device did not tell.
struct Stock {
  struct Plug {
    std::string vendor;
    std::string part;
    std::string serial;
    double metres = 0;  // 0 for a transceiver, whose fibre it does not know
  };
  struct Socket {
    std::optional<wire::Fec> fec;
    std::optional<Plug> plug;
  };
  struct Device {
    std::string firmware;
    std::string psid;
    std::vector<Socket> sockets;  // by port number
  };

  std::vector<Device> devices;  // by node

  const Socket& socket(PortRef ref) const { return devices[ref.node].sockets[ref.number]; }
};

/// "ConnectX-6", or its two IDs.
std::string model_name(const fabric::Node& node);
/// "RS", or its code.
std::string fec_name(wire::Fec fec);

/// Nothing unless `page`, from the plug's byte 128 on, is laid out as SFF-8636 or CMIS says.
std::optional<Stock::Plug> decode_plug(wire::ByteSpan page);

/// What differs from two in three of its kind: a model, a firmware, a cable's maker, or a link's
/// error correction.
std::vector<Oddity> find_odd_stock(const Topology& topology, const Stock& stock);

}  // namespace weft::diag
