#include "weft/app/ops_reload.hpp"

namespace weft::app {

void PolicyReloader::reload(sm::Manager& manager, console::OnOutcome done) {
  manager_ = &manager;
  waiting_.push_back(std::move(done));
  begin();
}

void PolicyReloader::write(Severity severity, std::string_view line) {
  log_.write(severity, line);
  if (severity == Severity::error) end(fail("{}", line));
}

void PolicyReloader::begin() {
  if (!running_.empty() || waiting_.empty()) return;
  running_.swap(waiting_);
  keeper_.reload(scheduler_, [this](auto policy) {
    manager_->reload(std::move(policy));
    end({});
  });
}

void PolicyReloader::end(const Result<void>& outcome) {
  for (const console::OnOutcome& done : std::exchange(running_, {})) done(outcome);
  scheduler_.call_after({}, [this] { begin(); });
}

}  // namespace weft::app
