#include "weft/app/config/policy_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <utility>

#include "weft/policy/node_names.hpp"
#include "weft/policy/syntax.hpp"
#include "weft/sm/keys/key_scheme.hpp"

namespace weft::app {
namespace {

using policy::Treatment;

constexpr std::size_t kMostRemarks = 100;

/// One kind of policy file, and who asked for it.
struct Wanted {
  std::string_view usual_name;
  std::string path;  // from a flag, or else from opensm.conf
  bool by_flag = false;
  bool in_use_before = false;
};

struct Found {
  std::string path;  // empty if there is none
  bool required = false;
};

bool is_set_by_flag(const PolicyFlags& flags, std::string_view option) {
  return std::ranges::count(flags.overrides, option, &policy::OptionOverride::name) != 0;
}

Result<Found> find_policy_file(const Wanted& wanted, const PolicyRequest& request) {
  std::vector<std::string> places;
  places.reserve(request.usual_folders.size());
  for (const std::string& folder : request.usual_folders) {
    places.push_back(fmt::format("{}/{}", folder, wanted.usual_name));
  }
  // `opensm -c` writes the usual place into every file, whether or not anything is there.
  const auto named = std::ranges::find(places, wanted.path);
  if (wanted.by_flag || (!wanted.path.empty() && named == places.end())) {
    return Found{wanted.path, true};
  }
  if (named != places.end()) std::rotate(places.begin(), named, named + 1);
  const auto present = std::ranges::find_if_not(places, is_absent);
  if (!request.simulated && present != places.end()) return Found{*present, wanted.in_use_before};
  if (!wanted.in_use_before) return Found{};
  return fail("{} was in use before, and is now missing{}. Restore it, or name it with a flag.",
              wanted.usual_name, request.simulated ? "" : fmt::format(" from {}", places.front()));
}

Result<void> load_options(const PolicyRequest& request, LoadedPolicy& loaded,
                          policy::Options& options) {
  const auto found = find_policy_file({"opensm.conf", request.flags.option_file,
                                       !request.flags.option_file.empty(), request.before.options},
                                      request);
  if (!found) return fail(found);
  auto lines = found->path.empty() ? Result<LineReader>(LineReader("", ""))
                                   : LineReader::open(found->path, policy::kMaxFileBytes);
  if (!lines) return fail(lines);
  auto file = policy::read_options(*lines, request.flags.overrides);
  if (!file) return fail(file);
  loaded.in_use.options = file->verdicts.size() > request.flags.overrides.size();
  if (!loaded.in_use.options && request.before.options) {
    return lines->fail_at(1,
                          "the file held options before, and now has none. If that is meant, "
                          "put \"sm_priority 0\" in it.");
  }
  // As a failed copy leaves it. /dev/null is the way to ask for no options.
  if (lines->line_number() == 0 && found->required && found->path != "/dev/null") {
    return lines->fail_at(1, "the file is empty. For the defaults, use -F /dev/null.");
  }
  loaded.option_file = found->path;
  loaded.losses = std::move(file->losses);
  loaded.verdicts = std::move(file->verdicts);
  options = std::move(file->options);
  options.route_lanes = request.flags.lanes.value_or(options.route_lanes);
  return {};
}

Result<void> load_partitions(const PolicyRequest& request, LoadedPolicy& loaded,
                             policy::Policy& policy) {
  const bool by_flag = is_set_by_flag(request.flags, "partition_config_file");
  const auto found = find_policy_file(
      {"partitions.conf", policy.options.partition_config_file, by_flag, request.before.partitions},
      request);
  if (!found) return fail(found);
  if (found->path.empty()) return {};
  auto lines = LineReader::open(found->path, policy::kMaxFileBytes);
  if (!lines) return fail(lines);
  auto partitions = policy::read_partitions(
      *lines, {policy.options.qos, policy.options.allow_both_pkeys}, loaded.remarks);
  if (!partitions) return fail(partitions);
  if (!*partitions && !found->required) return {};
  if (!*partitions) {
    return lines->fail_at(1,
                          "the file is empty: it defines no partition. To let all ports talk, "
                          "write \"Default=0x7fff, ipoib : ALL=full;\".");
  }
  policy.partitions = std::move(**partitions);
  loaded.partition_file = found->path;
  std::error_code ignored;
  loaded.partitions_written =
      std::filesystem::last_write_time(found->path, ignored).time_since_epoch().count();
  loaded.in_use.partitions = true;
  if (policy.partitions.groups.empty()) {
    loaded.remarks.push_back(
        fmt::format("{}: no partition has the flag ipoib, so IPoIB will not work.", found->path));
  }
  return {};
}

Result<void> load_qos(const PolicyRequest& request, LoadedPolicy& loaded, policy::Policy& policy) {
  const bool by_flag = is_set_by_flag(request.flags, "qos_policy_file");
  if (!policy.options.qos) {
    if (by_flag || policy.options.lanes != policy::Options().lanes) {
      loaded.remarks.emplace_back(
          "QoS is off, so its settings have no effect. Add -Q or \"qos TRUE\".");
    }
    return {};
  }
  const auto found = find_policy_file(
      {"qos-policy.conf", policy.options.qos_policy_file, by_flag, request.before.qos}, request);
  if (!found) return fail(found);
  if (found->path.empty()) return {};
  auto lines = LineReader::open(found->path, policy::kMaxFileBytes);
  if (!lines) return fail(lines);
  auto rules = policy::read_qos_rules(*lines, policy.partitions, loaded.remarks);
  if (!rules) return fail(rules);
  if (rules->rules.empty() && !found->required) return {};
  if (rules->rules.empty()) {
    return lines->fail_at(1, "the file is empty. It needs at least a qos-level named DEFAULT.");
  }
  policy.qos = std::move(*rules);
  loaded.qos_file = found->path;
  loaded.in_use.qos = true;
  return {};
}

Result<void> check_given_tables(const policy::Options& options) {
  if (!options.routes_from_file) return {};
  if (options.lfts_file.empty()) return fail("the routing engine \"file\" needs -U or lfts_file.");
  const auto tables =
      LineReader::open(options.lfts_file, std::numeric_limits<std::uint64_t>::max());
  if (!tables) return fail(tables);
  return {};
}

void add_remarks_on_options(LoadedPolicy& loaded, const policy::Policy& policy,
                            const PolicyFlags& flags) {
  const policy::Options& options = policy.options;
  if (options.m_key_protect_bits > 0 && !sm::KeyScheme::of(options).has_keys()) {
    loaded.remarks.push_back(fmt::format(
        "{}: m_key_protection_level protects nothing while m_key is 0.", loaded.option_file));
  }
  if (is_set_by_flag(flags, "sm_key")) {
    loaded.remarks.emplace_back(
        "Every user of this machine can read --smkey with ps. Put sm_key in opensm.conf instead.");
  }
  const auto too_new = std::ranges::find_if(policy.partitions.groups, [&](const auto& group) {
    return wire::Rate{group.rate} > options.newest_rate();
  });
  if (too_new == policy.partitions.groups.end()) return;
  loaded.remarks.push_back(fmt::format(
      "{}: the group {} keeps its rate={}, although the options keep that code from hosts.",
      loaded.partition_file, too_new->mgid, too_new->rate));
}

/// "opensm.conf:7", or the flag.
std::string place_of(const policy::OptionVerdict& verdict, const LoadedPolicy& loaded) {
  return verdict.flag.empty() ? fmt::format("{}:{}", loaded.option_file, verdict.line)
                              : verdict.flag;
}

}  // namespace

bool is_absent(const std::string& path) {
  std::error_code error;
  return std::filesystem::symlink_status(path, error).type() ==
         std::filesystem::file_type::not_found;
}

Result<LoadedPolicy> inspect_policy(const PolicyRequest& request) {
  LoadedPolicy loaded;
  auto policy = std::make_shared<policy::Policy>();
  if (const auto done = load_options(request, loaded, policy->options); !done) return fail(done);
  if (const auto done = check_route_lanes(policy->options); !done) return fail(done);
  if (const auto done = sm::check_key_options(policy->options); !done) return fail(done);
  if (const auto done = check_given_tables(policy->options); !done) return fail(done);
  if (const auto done = load_partitions(request, loaded, *policy); !done) return fail(done);
  if (const auto done = load_qos(request, loaded, *policy); !done) return fail(done);
  add_remarks_on_options(loaded, *policy, request.flags);
  loaded.policy = std::move(policy);
  return loaded;
}

Result<void> check_protections(const LoadedPolicy& loaded) {
  const auto refused =
      std::ranges::find(loaded.verdicts, Treatment::refused, &policy::OptionVerdict::treatment);
  if (refused == loaded.verdicts.end()) return {};
  return fail("{}: {} stops the start: {}", place_of(*refused, loaded), refused->name,
              refused->reason);
}

Result<LoadedPolicy> load_policy(const PolicyRequest& request) {
  auto loaded = inspect_policy(request);
  if (!loaded) return loaded;
  if (const auto safe = check_protections(*loaded); !safe) return fail(safe);
  std::vector<std::string>& remarks = loaded->remarks;
  std::size_t not_needed = 0;
  std::vector<std::string_view> needless_flags;
  for (const policy::OptionVerdict& verdict : loaded->verdicts) {
    const bool is_flag = !verdict.flag.empty();
    if (verdict.treatment == Treatment::not_needed) {
      if (is_flag) needless_flags.push_back(verdict.flag);
      not_needed += is_flag ? 0 : 1;
    } else if (is_flag ? verdict.treatment != Treatment::honoured : !verdict.reason.empty()) {
      remarks.push_back(
          fmt::format("{}: {}{}: {}", place_of(verdict, *loaded), verdict.name,
                      verdict.treatment == Treatment::not_supported ? " is not supported" : "",
                      verdict.reason));
    }
  }
  if (const std::size_t count = remarks.size(); count > kMostRemarks) {
    remarks.resize(kMostRemarks);
    remarks.push_back(fmt::format("'weft config check' shows {}.",
                                  count_of(count - kMostRemarks, "more remark")));
  }
  if (not_needed != 0) {
    remarks.push_back(fmt::format("{}: weft has no need of {}; see 'weft config check'.",
                                  loaded->option_file, count_of(not_needed, "option")));
  }
  if (!needless_flags.empty())
    remarks.push_back(fmt::format("weft has no need of {}.", fmt::join(needless_flags, ", ")));
  return loaded;
}

Result<void> load_plan(const std::string& path, LoadedPolicy& loaded) {
  if (path.empty()) return {};
  return diag::load_cabling_plan(path).map([&](diag::CablingPlan&& plan) {
    loaded.cabling_plan = std::make_shared<const diag::CablingPlan>(std::move(plan));
  });
}

Result<void> load_node_names(const std::string& path, bool required, LoadedPolicy& loaded) {
  if (path.empty()) return {};
  auto names = LineReader::open(path, policy::kMaxFileBytes).and_then([&](LineReader lines) {
    return policy::read_node_names(lines, loaded.remarks);
  });
  if (!names && required) return fail(names);
  if (names) {
    loaded.names = std::move(*names);
  } else {
    loaded.remarks.push_back("The node name map was not read: " + names.error().message);
  }
  return {};
}

}  // namespace weft::app
