#include "weft/app/sm/dumps.hpp"

namespace weft::app {

void DumpKeeper::on_publish(const std::shared_ptr<const fabric::Subnet>& /*subnet*/,
                            const std::shared_ptr<const sm::Plan>& plan) {
  const bool same_routes = latest_ && latest_->routes == plan->routes;
  latest_ = plan;
  if (request_.directory.empty() || (same_routes && !failed_)) return;
  stale_ = true;
  if (!writing_) write_latest();
}

void DumpKeeper::write_latest() {
  writing_ = true;
  stale_ = false;
  const auto written = std::make_shared<Result<std::vector<std::string>>>();
  const auto work = [written, plan = latest_, request = request_] {
    *written = write_dump(request, *plan->topology, *plan->routes);
  };
  scheduler_.run_in_background(work, [this, written] {
    writing_ = false;
    if (!std::exchange(failed_, !*written) && failed_)
      log_.warning("No dump: {}", written->error().message);
    if (stale_) return write_latest();
    for (const mad::Task& done : std::exchange(waiting_, {})) done();
  });
}

void DumpKeeper::when_idle(mad::Task done) {
  if (!writing_) return done();
  waiting_.push_back(std::move(done));
}

}  // namespace weft::app
