#include "weft/daemon/daemon.hpp"

#include "weft/sm/apply/policy_faults.hpp"

namespace weft::daemon {
namespace {

// How long a master waits for standbys that follow, and are slow.
constexpr Duration kWaitBeforeWriting = std::chrono::milliseconds(100);
constexpr Duration kWaitBeforeResigning = std::chrono::seconds(1);
constexpr Duration kWaitBeforeAnswering = std::chrono::seconds(5);

}  // namespace

Result<std::unique_ptr<Daemon>> Daemon::open(const Surroundings& surroundings,
                                             DaemonOptions options) {
  std::unique_ptr<Daemon> daemon(new Daemon(surroundings));
  return daemon->assemble(std::move(options)).map([&] { return std::move(daemon); });
}

// What is destroyed later may still write to the log.
Daemon::~Daemon() { console_.reset(); }

Mandate::Options Daemon::options_of_mandate(DaemonOptions& options) {
  return {.files = std::move(options.files),
          .read_files = options.read_files,
          .wall_clock = options.administration.wall_clock,
          .on_read =
              [this](const Result<void>& outcome) {
                const PolicyKeeper& files = mandate_->files();
                if (!console_) return;
                if (outcome) console_->publisher().set_files(files.names(), files.cabling_plan());
                console_->publisher().note_reload(outcome, files.awaiting_restart());
              },
          .await_standbys =
              [this](mad::Task done) {
                when_followed(kWaitBeforeWriting,
                              [done = std::move(done)](const auto&) { done(); });
              },
          .on_news =
              [this](const state::Shelves& news) {
                if (console_) console_->publisher().take_history(news);
              },
          .on_loss =
              [this](const orders::Loss& loss) {
                if (console_) console_->note_loss(loss);
              }};
}

Result<void> Daemon::assemble(DaemonOptions options) {
  auto& [port, scheduler, store, plain_log] = surroundings_;
  const sm::Surroundings shared{port, scheduler, storage_, log(), faults_};
  auto mandate = Mandate::open(shared, options_of_mandate(options));
  if (!mandate) return fail(mandate);
  mandate_ = std::move(*mandate);

  auto manager = sm::Manager::start(shared, options.settings, mandate_->policy());
  if (!manager) return fail(manager);
  manager_ = std::move(*manager);
  mandate_->attach(*manager_);

  auto administration = Administration::open(*manager_, shared, options.administration);
  if (!administration) return fail(administration);
  administration_ = std::move(*administration);
  manager_->add_observer(*this);
  if (!options.has_console) return {};

  if (options.shares_journal) {
    auto fellowship = Fellowship::open(shared, *manager_, *mandate_);
    if (fellowship) fellowship_ = std::move(*fellowship);
    if (!fellowship) warning("This manager shares no journal: {}", fellowship.error().message);
  }
  console::Office& office = *this;
  console_ = std::make_unique<console::Console>(
      *manager_, office, sm::Surroundings{port, scheduler, storage_, plain_log, faults_},
      console::ConsoleOptions{options.own_name, options.counter_interval,
                              options.administration.wall_clock});
  console_->publisher().set_files(mandate_->files().names(), mandate_->files().cabling_plan());
  if (const auto read = storage_.journal()->check_all_is_read(); !read)
    warning("Starting, although {}", read.error().message);
  return {};
}

void Daemon::when_followed(Duration patience, follow::Leader::OnFollowed done) {
  if (!fellowship_) return done({});
  fellowship_->when_followed(patience, lifetime_.guard(std::move(done)));
}

void Daemon::await_standbys(follow::Leader::OnFollowed done) {
  when_followed(kWaitBeforeAnswering, std::move(done));
}

void Daemon::resign(mad::Task done) {
  if (fellows().size() < 2 || !manager_->may_write()) return manager_->resign(std::move(done));
  const auto hand_over = [this, done = std::move(done)](const auto&) { manager_->resign(done); };
  storage_.save_now([this, hand_over] { when_followed(kWaitBeforeResigning, hand_over); });
}

void Daemon::write(Severity severity, std::string_view line) {
  surroundings_.log.write(severity, line);
  if (console_) console_->publisher().remark(severity, line);
}

void Daemon::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                        const std::shared_ptr<const sm::Plan>& plan) {
  if (has_warned_of_gap_) return;
  const std::string gap = sm::enforcement_gap(*plan, subnet->inventory);
  has_warned_of_gap_ = !gap.empty();
  if (has_warned_of_gap_) warning("{}", gap);
}

}  // namespace weft::daemon
