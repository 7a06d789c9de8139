#pragma once

#include "weft/sa/core/handler.hpp"
#include "weft/sa/records/device_reader.hpp"

namespace weft::sa {

/// The records that are read from devices when someone asks: SLtoVL, VLArbitration, SMInfo, and the
/// P_Key tables that the manager has not needed.
class DeviceRecords final : public Handler {
 public:
  DeviceRecords(Desk& desk, Devices& devices);

  Answer answer(const Request& request) override;
  void on_withdraw() override { reader_.abandon_all(); }

 private:
  Devices& devices_;
  DeviceReader reader_;
};

}  // namespace weft::sa
