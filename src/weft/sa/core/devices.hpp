#pragma once

#include <cstdint>
#include <functional>

#include "weft/fabric/inventory.hpp"
#include "weft/mad/failure.hpp"
#include "weft/wire/sm_info.hpp"
#include "weft/wire/smp.hpp"

namespace weft::sa {

/// The administrator's way to what no sweep reads or writes. The manager holds the keys.
class Devices {
 public:
  /// It never runs from within send(), nor once the administrator is gone.
  using OnReply = std::function<void(const mad::Reply<wire::ByteSpan>& data)>;

  /// One SMP, to a port that has a path.
  virtual void send(const fabric::Inventory& inventory, fabric::PortRef port, wire::Method method,
                    wire::AttributeId attribute, std::uint32_t modifier, wire::ByteSpan data,
                    OnReply on_reply) = 0;

  /// That of the manager itself. Its GUID and key may be left out.
  virtual wire::SmInfo own_sm_info() const = 0;

 protected:
  ~Devices() = default;
};

}  // namespace weft::sa
