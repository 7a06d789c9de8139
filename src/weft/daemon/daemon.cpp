#include "weft/daemon/daemon.hpp"

#include "weft/sm/apply/policy_faults.hpp"

namespace weft::daemon {

Result<std::unique_ptr<Daemon>> Daemon::open(const Surroundings& surroundings,
                                             DaemonOptions options) {
  std::unique_ptr<Daemon> daemon(new Daemon(surroundings));
  return daemon->assemble(std::move(options)).map([&] { return std::move(daemon); });
}

// What is destroyed later may still write to the log.
Daemon::~Daemon() { console_.reset(); }

Result<void> Daemon::assemble(DaemonOptions options) {
  auto& [port, scheduler, store, plain_log] = surroundings_;
  auto keeper =
      PolicyKeeper::open(std::move(options.files), options.read_files, storage_.journal(), log());
  if (!keeper) return fail(keeper);
  keeper_ = std::move(*keeper);

  const sm::Surroundings shared{port, scheduler, storage_, log(), faults_};
  auto manager = sm::Manager::start(shared, options.settings, keeper_->policy());
  if (!manager) return fail(manager);
  manager_ = std::move(*manager);

  auto administration = Administration::open(*manager_, shared, options.administration);
  if (!administration) return fail(administration);
  administration_ = std::move(*administration);
  manager_->add_observer(*this);
  if (!options.has_console) return {};

  console_ = std::make_unique<console::Console>(
      *manager_, sm::Surroundings{port, scheduler, storage_, plain_log, faults_},
      console::ConsoleOptions{
          .own_name = options.own_name,
          .counter_interval = options.counter_interval,
          .wall_clock = options.administration.wall_clock,
          .reload = [this](console::OnOutcome done) { reload(std::move(done)); },
          .await_multicast =
              [this](mad::Task done) {
                administration_->multicast().when_written(std::move(done));
              }});
  if (keeper_->names()) console_->set_names(*keeper_->names());
  if (const auto read = storage_.journal()->check_all_is_read(); !read)
    warning("Starting, although {}", read.error().message);
  return {};
}

void Daemon::read_files(console::OnOutcome done) {
  keeper_->reload(surroundings_.scheduler, [this, done = std::move(done)](const auto& outcome) {
    if (console_ && outcome && keeper_->names()) console_->set_names(*keeper_->names());
    if (console_) console_->note_reload(outcome, keeper_->awaiting_restart());
    done(outcome);
  });
}

void Daemon::reload(console::OnOutcome done) {
  read_files([this, done = std::move(done)](const Result<void>& outcome) {
    if (outcome) manager_->reload(keeper_->policy());
    done(outcome);
  });
}

void Daemon::on_take_over(const mad::Task& done) {
  read_files([this, done](const Result<void>& outcome) {
    if (outcome) manager_->reread(keeper_->policy());
    done();
  });
}

void Daemon::write(Severity severity, std::string_view line) {
  surroundings_.log.write(severity, line);
  if (console_) console_->remark(severity, line);
}

void Daemon::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                        const std::shared_ptr<const sm::Plan>& plan) {
  if (has_warned_of_gap_) return;
  const std::string gap = sm::enforcement_gap(*plan, subnet->inventory);
  has_warned_of_gap_ = !gap.empty();
  if (has_warned_of_gap_) warning("{}", gap);
}

}  // namespace weft::daemon
