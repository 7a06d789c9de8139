#pragma once

#include <cstdint>
#include <functional>

#include "weft/fabric/fault.hpp"
#include "weft/fabric/inventory.hpp"
#include "weft/mad/failure.hpp"
#include "weft/wire/sm_info.hpp"
#include "weft/wire/tables.hpp"

namespace weft::sa {

/// The administrator's way to what no sweep reads or writes. The manager holds the keys.
class Devices {
 public:
  /// It never runs from within read(), nor once the administrator is gone.
  using OnReply = std::function<void(const mad::Reply<wire::ByteSpan>& data)>;

  /// One Get, to a port that has a path.
  virtual void read(const Inventory& inventory, PortRef port, wire::AttributeId attribute,
                    std::uint32_t modifier, OnReply on_reply) = 0;

  /// What a block of a port's GUID table is to hold.
  virtual void want_guids(const Place& port, std::uint8_t block, const wire::GuidInfo& guids) = 0;

  /// That of the manager itself. Its GUID and key may be left out.
  virtual wire::SmInfo own_sm_info() const = 0;

  /// Whether that port runs a manager that may be handed the fabric.
  virtual bool is_trusted_manager(Guid port) const = 0;

 protected:
  ~Devices() = default;
};

}  // namespace weft::sa
