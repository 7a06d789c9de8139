#include "weft/daemon/policy_keeper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "weft/base/text.hpp"
#include "weft/daemon/option_text.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::daemon {
namespace {

// The value is the kinds of file, between blanks.
constexpr std::string_view kFilesInUseName = "policy-files-in-use.v1";

Result<FilesInUse> load_files_in_use(sm::Store& store) {
  return store.load(kFilesInUseName).map([](const std::optional<std::string>& stored) {
    const std::string text = stored.value_or("");
    const auto kinds = policy::split(text, ' ');
    const auto has = [&](std::string_view kind) { return std::ranges::count(kinds, kind) != 0; };
    return FilesInUse{has("options"), has("partitions"), has("qos")};
  });
}

Result<void> save_files_in_use(sm::Store& store, FilesInUse files, FilesInUse before) {
  if (files == before) return {};
  return store.save(kFilesInUseName,
                    fmt::format("{} {} {}", files.options ? "options" : "",
                                files.partitions ? "partitions" : "", files.qos ? "qos" : ""));
}

/// `running`, with the options of `next` that a reload can change.
policy::Options reloaded_options(policy::Options running, const policy::Options& next) {
  running.partition_config_file = next.partition_config_file;
  running.allow_both_pkeys = next.allow_both_pkeys;
  running.enforce_inbound = next.enforce_inbound;
  running.enforce_outbound = next.enforce_outbound;
  running.qos = next.qos;
  running.qos_policy_file = next.qos_policy_file;
  running.lanes = next.lanes;
  return running;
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
                                                         sm::Store& store, Log& log) {
  const Result<FilesInUse> before = load_files_in_use(store);
  if (!before) return fail(before);
  if (*before != first.in_use) {
    if (const auto again = read(*before); !again) return fail(again);
  }
  if (const auto saved = save_files_in_use(store, first.in_use, *before); !saved)
    return fail(saved);
  std::unique_ptr<PolicyKeeper> keeper(
      new PolicyKeeper(std::move(first), std::move(read), store, log));
  keeper->announce({});
  return keeper;
}

void PolicyKeeper::reload(mad::Scheduler& scheduler, Done done) {
  waiting_.push_back(std::move(done));
  if (!reloading_) read_again(scheduler);
}

void PolicyKeeper::read_again(mad::Scheduler& scheduler) {
  reloading_ = true;
  const auto next = std::make_shared<Result<LoadedPolicy>>();
  const auto work = [next, read = read_, before = loaded_.in_use, &store = store_,
                     running = policy()] {
    *next = read(before);
    if (!*next) return;
    const auto done =
        check_route_lanes(reloaded_options(running->options, (*next)->policy->options))
            .and_then([&] { return save_files_in_use(store, (*next)->in_use, before); });
    if (!done) *next = fail(done);
  };
  scheduler.run_in_background(work, [this, next, &scheduler, callers = std::exchange(waiting_, {}),
                                     alive = std::weak_ptr(alive_)] {
    if (alive.expired()) return;
    Result<void> outcome;
    if (*next) {
      adopt(std::move(**next));
    } else {
      const std::string& why = next->error().message;
      outcome = fail("{}{} The previous policy stays in force.", why,
                     why.ends_with('.') || why.ends_with('?') ? "" : ".");
      log_.error("{}", outcome.error().message);
    }
    for (const Done& done : callers) done(outcome);
    reloading_ = false;
    if (!waiting_.empty()) read_again(scheduler);
  });
}

void PolicyKeeper::adopt(LoadedPolicy next) {
  auto merged = std::make_shared<policy::Policy>(*next.policy);
  merged->options = reloaded_options(policy()->options, next.policy->options);
  awaiting_restart_ = name_changed_options(merged->options, next.policy->options);
  if (awaiting_restart_.empty()) {
    log_.info("Reloaded the policy{}.", *merged == *policy() ? ", which has not changed" : "");
  } else {
    log_.warning("Reloaded {} in part. Not in force until a restart: {}.", next.option_file,
                 fmt::join(awaiting_restart_, ", "));
  }
  next.policy = std::move(merged);
  announce(std::exchange(loaded_, std::move(next)).remarks);
}

void PolicyKeeper::announce(const std::vector<std::string>& earlier_remarks) const {
  if (loaded_.in_use.options) {
    log_.info("Read {} from {}.", count_of(loaded_.verdicts.size(), "option"), loaded_.option_file);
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
