#include "weft/app/policy_keeper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "weft/app/policy_import.hpp"
#include "weft/app/policy_settings.hpp"
#include "weft/app/sim_preload.hpp"
#include "weft/policy/syntax.hpp"
#include "weft/sm/policy_faults.hpp"

namespace weft::app {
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

}  // namespace

Result<PolicyKeeper> PolicyKeeper::load(const PolicyFlags& flags, bool built_in_simulator) {
  PolicyRequest request{.flags = flags,
                        .simulated = built_in_simulator || has_preloaded_simulator()};
  auto loaded = load_policy(request);
  if (!loaded) return fail(loaded);
  return PolicyKeeper(std::move(request), std::move(*loaded));
}

std::string PolicyKeeper::unless_simulated_into_var_log(const std::string& path) const {
  return request_.simulated && path.starts_with("/var/log") ? "" : path;
}

std::string PolicyKeeper::log_file() const {
  return unless_simulated_into_var_log(policy()->options.log_file);
}

std::string PolicyKeeper::dump_dir() const {
  const policy::Options& options = policy()->options;
  return options.dumps_routes() ? unless_simulated_into_var_log(options.dump_files_dir) : "";
}

Result<sm::Settings> PolicyKeeper::begin(sm::Store& store, Log& log) {
  store_ = &store;
  log_ = &log;
  const Result<FilesInUse> before = load_files_in_use(store);
  if (!before) return fail(before);
  if (*before != loaded_.in_use) {
    request_.before = *before;
    if (const auto again = load_policy(request_); !again) return fail(again);
  }
  request_.before = loaded_.in_use;
  if (const auto saved = save_files_in_use(store, loaded_.in_use, *before); !saved)
    return fail(saved);
  announce();

  sm::Settings settings = settings_from(policy()->options);
  const std::string cache = opensm_cache_folder(request_.simulated);
  if (cache.empty()) return settings;
  return import_opensm_cache(cache, policy()->options, store, settings, log).map([&] {
    return settings;
  });
}

void PolicyKeeper::reload(mad::Scheduler& scheduler, const Apply& apply, Done done) {
  waiting_.push_back(std::move(done));
  if (!reloading_) read_again(scheduler, apply);
}

void PolicyKeeper::read_again(mad::Scheduler& scheduler, const Apply& apply) {
  reloading_ = true;
  const auto next = std::make_shared<Result<LoadedPolicy>>();
  const auto work = [next, request = request_, store = store_, running = policy()] {
    *next = load_policy(request);
    if (!*next) return;
    const auto done =
        check_route_lanes(reloaded_options(running->options, (*next)->policy->options))
            .and_then([&] { return save_files_in_use(*store, (*next)->in_use, request.before); });
    if (!done) *next = fail(done);
  };
  scheduler.run_in_background(
      work, [this, next, &scheduler, apply, callers = std::exchange(waiting_, {})] {
        Result<void> outcome;
        if (*next) {
          adopt(std::move(**next));
          apply(policy());
        } else {
          const std::string& why = next->error().message;
          outcome = fail("{}{} The previous policy stays in force.", why,
                         why.ends_with('.') || why.ends_with('?') ? "" : ".");
          log_->error("{}", outcome.error().message);
        }
        for (const Done& done : callers) {
          if (done) done(outcome);
        }
        reloading_ = false;
        if (!waiting_.empty()) read_again(scheduler, apply);
      });
}

void PolicyKeeper::adopt(LoadedPolicy next) {
  auto merged = std::make_shared<policy::Policy>(*next.policy);
  merged->options = reloaded_options(policy()->options, next.policy->options);
  awaiting_restart_ = name_changed_options(merged->options, next.policy->options);
  if (awaiting_restart_.empty()) {
    log_->info("Reloaded the policy{}.", *merged == *policy() ? ", which has not changed" : "");
  } else {
    log_->warning("Reloaded {} in part. Not in force until a restart: {}.", next.option_file,
                  fmt::join(awaiting_restart_, ", "));
  }
  next.policy = std::move(merged);
  loaded_ = std::move(next);
  request_.before = loaded_.in_use;
  announce();
}

void PolicyKeeper::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                              const std::shared_ptr<const sm::Plan>& plan) {
  if (warned_of_gap_) return;
  const std::string gap = sm::enforcement_gap(*plan, subnet->inventory);
  warned_of_gap_ = !gap.empty();
  if (warned_of_gap_) log_->warning("{}", gap);
}

void PolicyKeeper::announce() const {
  if (loaded_.in_use.options) {
    log_->info("Read {} from {}.", count_of(loaded_.verdicts.size(), "option"),
               loaded_.option_file);
  }
  if (loaded_.in_use.partitions) {
    log_->info("Read {} from {}.", count_of(policy()->partitions.partitions.size(), "partition"),
               loaded_.partition_file);
  }
  if (loaded_.in_use.qos) {
    log_->info("Read {} from {}.", count_of(policy()->qos.rules.size(), "QoS rule"),
               loaded_.qos_file);
  }
  for (const std::string& remark : loaded_.remarks) log_->warning("{}", remark);
}

}  // namespace weft::app
