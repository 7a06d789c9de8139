#include "weft/daemon/policy_keeper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "weft/base/text.hpp"
#include "weft/policy/option_table.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::daemon {
namespace {

constexpr std::string_view kFileKind = "file in use";
// One record: when the files were last edited, LoadedPolicy::partitions_written, and their
// checksum.
constexpr std::string_view kEditionKind = "files read";
constexpr std::array kFiles{&FilesInUse::options, &FilesInUse::partitions, &FilesInUse::qos};

Result<FilesInUse> load_files_in_use(state::Journal& journal) {
  FilesInUse files;
  const auto take = [&](const state::Record& each) {
    return each.key[0] < kFiles.size() && !std::exchange(files.*kFiles[each.key[0]], true);
  };
  return journal.read(kFileKind, take).map([&] { return files; });
}

Result<void> save_files_in_use(state::Journal& journal, FilesInUse files, FilesInUse before) {
  if (files == before) return {};
  const auto stage = [&](FilesInUse staged) {
    state::Records records;
    for (std::size_t file = 0; file < kFiles.size(); ++file) {
      if (staged.*kFiles[file]) records.push_back({{file}});
    }
    journal.stage(kFileKind, std::move(records));
  };
  stage(files);
  Result<void> saved = journal.flush();
  // The files are then refused, so the journal must not try them again.
  if (!saved) stage(before);
  return saved;
}

/// `next`, but for the options that take a restart.
policy::Options reloaded_options(const policy::StartOptions& running, policy::Options next) {
  static_cast<policy::StartOptions&>(next) = running;
  return next;
}

/// An edit further up moves a remark to another line, and leaves it the same remark.
std::string without_line_number(std::string remark) {
  const std::size_t end = remark.find(": ");
  const std::size_t start = remark.find_last_not_of("0123456789", end - 1);
  if (end != std::string::npos && start != std::string::npos && remark[start] == ':') {
    remark.erase(start, end - start);
  }
  return remark;
}

}  // namespace

Result<std::unique_ptr<PolicyKeeper>> PolicyKeeper::open(LoadedPolicy first, PolicyReader read,
                                                         std::shared_ptr<state::Journal> journal,
                                                         Log& log, std::uint64_t now) {
  state::Record last_read;
  const auto take_edition = [&](const state::Record& each) { return last_read = each, true; };
  if (const auto loaded = journal->read(kEditionKind, take_edition); !loaded) return fail(loaded);
  const Result<FilesInUse> before = load_files_in_use(*journal);
  if (!before) return fail(before);
  if (*before != first.in_use) {
    if (const auto again = read(*before); !again) return fail(again);
  }
  if (const auto saved = save_files_in_use(*journal, first.in_use, *before); !saved)
    return fail(saved);
  std::unique_ptr<PolicyKeeper> keeper(
      new PolicyKeeper(std::move(first), std::move(read), std::move(journal), log));
  keeper->announce({});
  keeper->edition_ = orders::Edition::of(keeper->policy(), 0);
  const bool is_edited =
      !last_read.value.empty() && (last_read.value != keeper->edition_.checksum ||
                                   last_read.key[1] != keeper->loaded_.partitions_written);
  keeper->edition_.edited = is_edited ? now : last_read.key[0];
  return keeper;
}

void PolicyKeeper::set_edited(std::uint64_t time) {
  edition_.edited = time;
  journal_->stage(kEditionKind,
                  state::Records{{{time, loaded_.partitions_written}, edition_.checksum}});
}

void PolicyKeeper::reload(mad::Scheduler& scheduler, std::uint64_t now, Done done) {
  last_asked_ = now;
  waiting_.push_back(std::move(done));
  if (!reloading_) read_again(scheduler);
}

void PolicyKeeper::read_again(mad::Scheduler& scheduler) {
  reloading_ = true;
  const auto next = std::make_shared<Result<LoadedPolicy>>();
  const auto edition = std::make_shared<orders::Edition>();
  const auto work = [next, edition, read = read_, before = loaded_.in_use, journal = journal_,
                     running = policy()] {
    *next = read(before);
    if (!*next) return;
    auto merged = std::make_shared<policy::Policy>(*(*next)->policy);
    merged->options = reloaded_options(running->options, merged->options);
    const auto done = check_route_lanes(merged->options).and_then([&] {
      return save_files_in_use(*journal, (*next)->in_use, before);
    });
    *edition = orders::Edition::of(std::move(merged), 0);
    if (!done) *next = fail(done);
  };
  scheduler.run_in_background(work, lifetime_.guard([this, next, edition, &scheduler,
                                                     callers = std::exchange(waiting_, {})] {
    Result<void> outcome;
    if (*next) {
      adopt(std::move(**next), std::move(*edition));
    } else {
      const std::string& why = next->error().message;
      outcome = fail("{}{} The previous policy stays in force.", why,
                     why.ends_with('.') || why.ends_with('?') ? "" : ".");
      log_.error("{}", outcome.error().message);
    }
    for (const Done& done : callers) done(outcome);
    reloading_ = false;
    if (!waiting_.empty()) read_again(scheduler);
  }));
}

void PolicyKeeper::adopt(LoadedPolicy next, orders::Edition edition) {
  const bool is_edited = edition.checksum != edition_.checksum ||
                         next.partitions_written != loaded_.partitions_written;
  edition.edited = is_edited ? last_asked_ : edition_.edited;
  edition_ = std::move(edition);
  std::shared_ptr<const policy::Policy> merged = edition_.policy;
  awaiting_restart_ = name_changed_options(merged->options, next.policy->options);
  if (awaiting_restart_.empty()) {
    log_.info("Reloaded the policy{}.", *merged == *policy() ? ", which has not changed" : "");
  } else {
    log_.warning("Reloaded {} in part. Not in force until a restart: {}.", next.option_file,
                 fmt::join(awaiting_restart_, ", "));
  }
  next.policy = std::move(merged);
  announce(std::exchange(loaded_, std::move(next)).remarks);
  set_edited(edition_.edited);
}

void PolicyKeeper::announce(const std::vector<std::string>& earlier_remarks) const {
  if (loaded_.in_use.options) {
    const std::size_t lines =
        std::ranges::count(loaded_.verdicts, "", &policy::OptionVerdict::flag);
    log_.info("Read {} from {}.", count_of(lines, "option"), loaded_.option_file);
  }
  if (loaded_.in_use.partitions) {
    log_.info("Read {} from {}.", count_of(policy()->partitions.partitions.size(), "partition"),
              loaded_.partition_file);
  }
  if (loaded_.in_use.qos) {
    log_.info("Read {} from {}.", count_of(policy()->qos.rules.size(), "QoS rule"),
              loaded_.qos_file);
  }
  std::set<std::string> known;
  for (const std::string& remark : earlier_remarks) known.insert(without_line_number(remark));
  for (const std::string& remark : loaded_.remarks) {
    if (!known.contains(without_line_number(remark))) log_.warning("{}", remark);
  }
}

}  // namespace weft::daemon
