#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "weft/fabric/fault_log.hpp"
#include "weft/sa/registry/format.hpp"

namespace weft::sa {

/// Where the registry is kept between runs. `save` is called off the scheduler's thread.
struct Archive {
  std::function<Result<std::optional<std::string>>()> load;
  std::function<Result<void>(std::string_view bytes)> save;
  std::function<std::chrono::sys_seconds()> calendar;
};

/// Fills the registry from the archive, and from then on saves its changes in the background, many
/// at a time. A failure is reported and tried again, and stops nothing.
class RegistryKeeper {
 public:
  RegistryKeeper(Registry& registry, Archive archive, mad::Scheduler& scheduler, Log& log,
                 fabric::FaultLog& faults);
  RegistryKeeper(const RegistryKeeper&) = delete;
  RegistryKeeper& operator=(const RegistryKeeper&) = delete;

  /// Saves what is not saved yet, before it returns. For a clean stop.
  void flush();

 private:
  struct Writer;

  Moment now() const;
  void restore();
  void save_after(Duration delay);
  void save();
  void on_saved(std::uint64_t version, const Result<void>& outcome);

  Registry& registry_;
  mad::Scheduler& scheduler_;
  Log& log_;
  fabric::FaultLog& faults_;
  std::shared_ptr<Writer> writer_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::uint64_t version_ = 0;
  bool is_saving_ = false;

  mad::Timer timer_;
};

}  // namespace weft::sa
