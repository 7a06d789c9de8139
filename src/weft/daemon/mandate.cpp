#include "weft/daemon/mandate.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/orders/edits.hpp"

namespace weft::daemon {
namespace {

using OrdersPointer = std::shared_ptr<const orders::Orders>;
using Own = PolicyChoice::Own;

}  // namespace

Result<std::unique_ptr<Mandate>> Mandate::open(const sm::Surroundings& surroundings,
                                               Options options) {
  Result<orders::Orders> stored = orders::Keeper::read(*surroundings.storage.journal());
  if (!stored) return fail(stored);
  std::unique_ptr<Mandate> self(new Mandate(surroundings, std::move(options), std::move(*stored)));
  auto files =
      PolicyKeeper::open(std::move(self->options_.files), self->options_.read_files,
                         surroundings.storage.journal(), surroundings.log, self->keeper_.now());
  if (!files) return fail(files);
  self->files_ = std::move(*files);
  self->choose(self->keeper_.orders());
  return self;
}

Mandate::Mandate(const sm::Surroundings& surroundings, Options options, orders::Orders first)
    : surroundings_(surroundings),
      options_(std::move(options)),
      keeper_(std::move(first), surroundings.storage, surroundings.scheduler, options_.wall_clock) {
}

void Mandate::attach(sm::Manager& manager) {
  manager_ = &manager;
  manager.add_observer(*this);
  manager.set_drained(applied_->drained);
  // Not before, or a full disk would keep the manager from starting.
  files_->set_edited(files_->edition().edited);
}

bool Mandate::choose(OrdersPointer orders) {
  if (applied_ && orders->revision < applied_->revision) orders = applied_;
  const OrdersPointer before = std::exchange(applied_, std::move(orders));
  const orders::Edition& files = files_->edition();
  const auto chosen_before = choice_.chosen;
  if (!before || before->in_force != applied_->in_force || files.policy != chosen_from_.policy ||
      files.edited != chosen_from_.edited) {
    choice_ = PolicyChoice::between(chosen_from_ = files, applied_->in_force.get());
    report_files();
  }
  if (manager_ != nullptr) manager_->set_drained(applied_->drained);
  if (before && choice_.chosen == chosen_before && applied_->has_tenants_of(*before)) return false;
  amended_ = applied_->amend(choice_.chosen);
  return true;
}

void Mandate::apply(const OrdersPointer& orders) {
  const OrdersPointer before = applied_;
  if (choose(orders)) manager_->amend(amended_, applied_->memberships_decided_since(*before));
}

void Mandate::report_files() {
  std::vector<Fault> faults;
  if (choice_.standing == Own::older) {
    faults.push_back(
        {"This manager's files are older than the policy in force, which it goes by.",
         "Copy the newer files to it, and run 'weft reload' there. A reload on the master puts its "
         "files in force, whatever their age."});
  }
  surroundings_.faults.update(Fault::Topic::files, std::move(faults));
}

follow::Enforcement Mandate::enforcement() const {
  if (!manager_->obeys_policy() || choice_.standing == Own::newer)
    return follow::Enforcement::in_doubt;
  return !keeper_.is_at_work() && applied_ == keeper_.orders() && manager_->has_enforced_policy()
             ? follow::Enforcement::complete
             : follow::Enforcement::under_way;
}

// Standbys hear first. One that found keys in the fabric which its journal lacks would have to
// keep them, and ask the operator.
void Mandate::share(std::function<void(const OrdersPointer&)> then) {
  options_.await_standbys(
      lifetime_.guard([then = std::move(then), orders = keeper_.orders()] { then(orders); }));
}

void Mandate::decide(orders::Keeper::Edit edit, Done done) {
  keeper_.decide(std::move(edit), [this, done = std::move(done)](const Result<void>& outcome) {
    if (!outcome) return done(outcome);
    share([this, done](const OrdersPointer& orders) {
      apply(orders);
      done({});
    });
  });
}

void Mandate::read_files(Done done) {
  files_->reload(surroundings_.scheduler, keeper_.now(),
                 [this, done = std::move(done)](const Result<void>& outcome) {
                   options_.on_read(outcome);
                   done(outcome);
                 });
}

void Mandate::put_files_in_force(mad::Task done) {
  const orders::Edition files =
      PolicyChoice::between(files_->edition(), applied_->in_force.get()).own;
  keeper_.note(
      [files](orders::Draft& draft, const orders::Orders& before) {
        if (put_in_force(draft, before.in_force.get(), files))
          drop_needless_removals(draft, files.policy->partitions);
        return Result<void>();
      },
      [done = std::move(done)](const Result<void>&) { done(); });
}

void Mandate::reload(Done done) {
  read_files([this, asked = keeper_.now(), done = std::move(done)](const Result<void>& outcome) {
    if (!outcome) return done(outcome);
    was_reloaded_ = true;
    const auto conclude = [this, done](const OrdersPointer& orders) {
      choose(orders);
      // Files that are not chosen say nothing about what is found in the fabric.
      choice_.standing == Own::older ? manager_->amend(amended_, {}) : manager_->reload(amended_);
      done({});
    };
    if (!manager_->may_write()) return conclude(keeper_.orders());
    // Files that were edited while these were being read must count as newer.
    files_->set_edited(std::max(asked, applied_->in_force ? applied_->in_force->edited : 0));
    put_files_in_force([this, conclude] { share(conclude); });
  });
}

void Mandate::on_take_over(const mad::Task& done) {
  read_files([this, done](const Result<void>&) {
    choose(keeper_.orders());
    const bool finishes_work = std::exchange(has_unfinished_work_, false) &&
                               manager_->lately_followed_master() && choice_.standing != Own::newer;
    finishes_work ? manager_->finish_predecessors_work(amended_) : manager_->reread(amended_);
    // A port that has been out of reach may come back with a key that it was meant to lose.
    if (const auto removals = applied_->removals();
        !removals.empty() && manager_->lately_followed_master())
      manager_->amend(amended_, removals);
    done();
  });
}

// Files that the operator has not reloaded come into force once the fabric has taken them.
void Mandate::on_sweep(const sm::SweepReport& report) {
  if (!report.plan || !manager_->may_write()) return;
  const auto refresh = [this] { apply(keeper_.orders()); };
  if (choice_.standing == Own::newer && manager_->obeys_policy() &&
      chosen_from_.policy == files_->edition().policy)
    put_files_in_force(refresh);
  if (std::exchange(has_begun_term_, true)) return;
  // This moves the journal's clock on, by which candidates tell who was master last.
  keeper_.note(
      [](orders::Draft& draft, const orders::Orders&) {
        draft.decide(orders::Topic::term, {}, "");
        return Result<void>();
      },
      [refresh](const Result<void>&) { refresh(); });
}

void Mandate::follow(const state::Shelves& masters, std::function<void(follow::Receipt)> done) {
  keeper_.follow(masters, [this, done = std::move(done)](bool is_stored, state::Shelves news) {
    apply(keeper_.orders());
    done({is_stored, std::move(news)});
  });
}

void Mandate::take_news(state::Shelves news) {
  options_.on_news(news);
  const auto losses = std::make_shared<std::vector<orders::Loss>>();
  keeper_.note(
      [news = std::move(news), losses](orders::Draft& draft, const orders::Orders&) {
        const auto decisions = orders::Decisions::among(news);
        if (const auto theirs = decisions ? orders::Orders::of(*decisions) : std::nullopt)
          *losses = merge(draft, *theirs);
        return Result<void>();
      },
      [this, losses](const Result<void>&) {
        for (const orders::Loss& loss : *losses) options_.on_loss(loss);
        apply(keeper_.orders());
      });
}

void Mandate::note_masters_enforcement(follow::Enforcement enforcement) {
  has_unfinished_work_ = enforcement == follow::Enforcement::under_way;
  if (enforcement == follow::Enforcement::in_doubt || choice_.standing != Own::newer ||
      was_reloaded_ || !applied_->in_force)
    return;
  // Files that were changed while this manager was stopped may have been replaced since.
  const std::vector<std::string>& former = applied_->in_force->proofs;
  if (choice_.own.proof == applied_->in_force->proof ||
      std::ranges::count(former, choice_.own.proof) == 0)
    return;
  files_->set_edited(0);
  apply(applied_);
}

}  // namespace weft::daemon
