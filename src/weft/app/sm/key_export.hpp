#pragma once

#include <memory>
#include <string>

#include "weft/base/log.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sm/observer.hpp"

namespace weft::app {

/// Keeps guid2mkey, guid2lid and neighbors up to date in a folder, for tools that need the key of
/// each port. Only their owner can read them.
class KeyExport final : public sm::Observer {
 public:
  KeyExport(std::string folder, mad::Scheduler& scheduler, Log& log)
      : folder_(std::move(folder)), scheduler_(scheduler), log_(log) {}

  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override;

  /// Writes what is unwritten before it returns. For a clean stop.
  void flush();

 private:
  struct Files;

  void write_latest();

  std::string folder_;
  mad::Scheduler& scheduler_;
  Log& log_;
  std::shared_ptr<Files> files_;
  std::shared_ptr<const fabric::Subnet> latest_;  // null once it is written
  bool is_writing_ = false;
  bool has_failed_ = false;
};

}  // namespace weft::app
