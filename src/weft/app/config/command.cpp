#include "weft/app/config/command.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <tuple>
#include <utility>

#include "weft/app/config/policy_files.hpp"
#include "weft/app/config/policy_import.hpp"
#include "weft/app/process/daemon_log.hpp"
#include "weft/base/text.hpp"
#include "weft/store/sqlite_store.hpp"

namespace weft::app {
namespace {

struct TreatmentName {
  policy::Treatment treatment;
  std::string_view heading;
  std::string_view json;
};

// What matters most comes last, next to the prompt.
constexpr std::array kTreatmentNames{
    TreatmentName{policy::Treatment::honoured, "Honoured", "honoured"},
    TreatmentName{policy::Treatment::not_needed, "Not needed", "not_needed"},
    TreatmentName{policy::Treatment::not_supported, "Not supported", "not_supported"},
    TreatmentName{policy::Treatment::unknown, "Unknown", "unknown"},
    TreatmentName{policy::Treatment::refused, "Stops the start", "refused"}};

void print_wrapped(const std::vector<std::string>& words) {
  constexpr std::size_t kWidth = 96;
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty() && line.size() + word.size() >= kWidth) {
      fmt::print("   {}\n", std::exchange(line, {}));
    }
    line += " " + word;
  }
  fmt::print("   {}\n", line);
}

void print_verdicts(const LoadedPolicy& loaded, const TreatmentName& kind) {
  std::map<std::string_view, std::vector<std::string>> names_by_reason;
  std::size_t count = 0;
  for (const policy::OptionVerdict& verdict : loaded.verdicts) {
    if (verdict.treatment != kind.treatment) continue;
    ++count;
    const bool needs_action = kind.treatment > policy::Treatment::not_needed;
    names_by_reason[verdict.reason].push_back(
        needs_action || !verdict.flag.empty() ? verdict.name_and_place() : verdict.name);
  }
  if (count != 0) fmt::print("\n{} ({}):\n", kind.heading, count);
  for (const auto& [reason, names] : names_by_reason) {
    if (!reason.empty()) fmt::print("  {}\n", reason);
    print_wrapped(names);
  }
}

struct MemberCount {
  std::size_t full = 0;
  std::size_t limited = 0;
  std::string sets;  // "ALL=limited, SELF=full, "

  std::string text() const {
    const auto some = [](std::size_t count, std::string_view what) {
      return count == 0 ? "" : count_of(count, what) + ", ";
    };
    return sets + some(full, "full member") + some(limited, "limited member");
  }
};

/// As written: a port that is named twice counts twice.
std::map<PKey, MemberCount> count_members(const policy::Partitions& partitions) {
  constexpr std::array<std::string_view, 7> kSets{
      "", "ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF", "ALL_VCAS"};
  constexpr std::array<std::string_view, 3> kMemberships{"limited", "full", "both"};
  std::map<PKey, MemberCount> counts;
  for (const policy::Grant& grant : partitions.grants) {
    MemberCount& count = counts[grant.partition];
    if (grant.ports == policy::Ports::all) count = {};
    if (grant.ports == policy::Ports::one) {
      ++(grant.membership == policy::Membership::limited ? count.limited : count.full);
    } else {
      count.sets += fmt::format("{}={}, ", kSets[static_cast<std::size_t>(grant.ports)],
                                kMemberships[static_cast<std::size_t>(grant.membership)]);
    }
  }
  return counts;
}

std::string_view file_or(const std::string& path, std::string_view instead) {
  return path.empty() ? instead : path;
}

void print_policy(const LoadedPolicy& loaded) {
  const policy::Policy& policy = *loaded.policy;
  fmt::print("Partitions: {}\n", file_or(loaded.partition_file, "no file, so the default"));
  std::map<PKey, MemberCount> members = count_members(policy.partitions);
  std::map<PKey, std::size_t> groups;
  for (const auto& group : policy.partitions.groups) ++groups[partition_of(group.p_key)];
  for (const policy::Partition& partition : policy.partitions.partitions) {
    fmt::print("  {}: {}SL {}, {}\n", policy.partitions.name(partition.key),
               members[partition.key].text(), partition.sl,
               count_of(groups[partition.key], "multicast group"));
  }
  if (!policy.options.qos) {
    fmt::print("QoS: off\n");
  } else {
    fmt::print("QoS: on, with {}\n", file_or(loaded.qos_file, "no policy file"));
  }
  for (const policy::QosRule& rule : policy.qos.rules) {
    const auto& sl = policy.qos.levels[rule.level].sl;
    fmt::print("  {}: {}\n", rule.name, sl ? fmt::format("SL {}", *sl) : "the partition's SL");
  }
  fmt::print("Options: {}\n", file_or(loaded.option_file, "no file, so the defaults"));
  for (const TreatmentName& kind : kTreatmentNames) print_verdicts(loaded, kind);
  if (!loaded.remarks.empty()) fmt::print("\nRemarks:\n");
  for (const std::string& remark : loaded.remarks) fmt::print("  {}\n", remark);
  fmt::print("\nLost by moving to weft:{}\n",
             loaded.losses.empty() ? " nothing that the options show" : "");
  for (const std::string& loss : describe(loaded.losses)) fmt::print("  {}\n", loss);
}

void print_policy_as_json(const LoadedPolicy& loaded) {
  using Json = nlohmann::ordered_json;
  const auto file = [](const std::string& path) { return path.empty() ? Json() : Json(path); };
  Json report{{"option_file", file(loaded.option_file)},
              {"partition_file", file(loaded.partition_file)},
              {"qos_file", file(loaded.qos_file)},
              {"qos", loaded.policy->options.qos},
              {"options", Json::array()},
              {"partitions", Json::array()},
              {"remarks", loaded.remarks},
              {"lost", describe(loaded.losses)}};
  for (const policy::OptionVerdict& verdict : loaded.verdicts) {
    const auto* kind =
        std::ranges::find(kTreatmentNames, verdict.treatment, &TreatmentName::treatment);
    report["options"].push_back({{"name", verdict.name},
                                 {"line", verdict.flag.empty() ? Json(verdict.line) : Json()},
                                 {"flag", verdict.flag.empty() ? Json() : Json(verdict.flag)},
                                 {"treatment", kind->json},
                                 {"reason", verdict.reason}});
  }
  for (const policy::Partition& partition : loaded.policy->partitions.partitions) {
    report["partitions"].push_back({{"name", partition.name},
                                    {"p_key", fmt::format("{}", partition.key)},
                                    {"sl", partition.sl}});
  }
  fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

Result<void> check_log_file(LoadedPolicy& loaded) {
  const std::string& path = loaded.policy->options.log_file;
  const int error = DaemonLog::foresee_error(path);
  if (error == 0) return {};
  if (error == EACCES && geteuid() != 0) {
    loaded.remarks.push_back(fmt::format(
        "This user cannot write the log {}. The manager's user must be able to.", printable(path)));
    return {};
  }
  return fail("cannot write the log {}: {}. Correct log_file or -f.", printable(path),
              std::strerror(error));
}

/// Imports the cache as a first start would, into a store that is thrown away.
Result<void> check_opensm_cache(const policy::Options& options) {
  UnheardLog log;
  const auto store = store::open_memory_store();
  if (!store) return fail(store);
  sm::Settings settings;
  return import_opensm_cache(opensm_cache_folder(false), options, **store, settings, log);
}

}  // namespace

Outcome run_config_check(const ConfigCheckOptions& options) {
  Result<LoadedPolicy> loaded = inspect_policy({.flags = options.policy});
  if (!loaded) return fail(loaded);
  std::ignore = load_node_names(loaded->policy->options.node_name_map_name, false, *loaded);
  const Result<void> can_log = check_log_file(*loaded);
  if (options.json) {
    print_policy_as_json(*loaded);
  } else {
    print_policy(*loaded);
  }
  std::fflush(stdout);
  if (const auto safe = check_protections(*loaded); !safe) return fail(safe);
  if (!can_log) return fail(can_log);
  return check_opensm_cache(loaded->policy->options).map([] { return ExitStatus::fine; });
}

}  // namespace weft::app
