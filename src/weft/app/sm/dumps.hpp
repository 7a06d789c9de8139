#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "weft/app/dump.hpp"
#include "weft/base/log.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sm/observer.hpp"

namespace weft::app {

/// Keeps --dump-dir up to date with the routes, in the background.
class DumpKeeper final : public sm::Observer {
 public:
  DumpKeeper(DumpRequest request, mad::Scheduler& scheduler, Log& log)
      : request_(std::move(request)), scheduler_(scheduler), log_(log) {}

  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override;

  /// Calls `done` once the latest routes are written, or have failed to be.
  void when_idle(mad::Task done);
  bool failed() const { return failed_; }

 private:
  void write_latest();

  DumpRequest request_;
  mad::Scheduler& scheduler_;
  Log& log_;
  std::shared_ptr<const sm::Plan> latest_;
  bool stale_ = false;
  bool writing_ = false;
  bool failed_ = false;
  std::vector<mad::Task> waiting_;
};

}  // namespace weft::app
