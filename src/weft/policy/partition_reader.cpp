#include <tsl/robin_map.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <map>
#include <set>
#include <utility>

#include "weft/base/suggestion.hpp"
#include "weft/policy/link_codes.hpp"
#include "weft/policy/partitions.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::policy {
namespace {

/// Every port holds a key for each of these, so they bound the memory of a PortPolicy.
constexpr std::size_t kMaxPartitionsOfAll = 1024;
constexpr std::size_t kMaxGroups = kPermissiveLid.value - kFirstMulticastLid.value;

constexpr std::array<std::string_view, 10> kFlagNames{
    "mtu", "rate", "sl", "scope", "Q_Key", "TClass", "FlowLabel", "ipoib", "indx0", "defmember"};
constexpr std::array<std::string_view, 6> kPortWords{"ALL",         "ALL_CAS", "ALL_SWITCHES",
                                                     "ALL_ROUTERS", "SELF",    "ALL_VCAS"};
constexpr std::array kPortsOfWord{Ports::all,     Ports::adapters, Ports::switches,
                                  Ports::routers, Ports::manager,  Ports::virtual_ports};

struct GroupFlags {
  StandingGroup group;
  std::bitset<16> scopes;
};

Result<void> read_group_flag(GroupFlags& flags, std::string_view name, std::string_view value) {
  StandingGroup& group = flags.group;
  const std::string key = lower_case(name);
  if (key == "mtu") return read_mtu(value, key).map([&](wire::Mtu mtu) { group.mtu = mtu; });
  if (key == "rate")
    return read_rate(value, key).map([&](std::uint8_t rate) { group.rate = rate; });
  if (key == "sl") return read_into(group.sl, value, name, kServiceLevels);
  if (key == "q_key" || key == "qkey") return read_into(group.q_key, value, name, {0, 0xFFFF'FFFF});
  if (key == "tclass") return read_into(group.traffic_class, value, name, {0, 255});
  if (key == "flowlabel") return read_into(group.flow_label, value, name, {0, 0xF'FFFF});
  if (key == "scope") {
    return read_number(value, name, {1, 15}).map([&](std::uint64_t s) { flags.scopes.set(s); });
  }
  return fail("{} is not a flag that can stand here.{}", quoted(name),
              did_you_mean(name, kFlagNames));
}

/// What stands before the colon.
struct Heading {
  PKey key;
  std::string name;
  std::size_t line = 0;
  GroupFlags flags;
  Membership membership = Membership::limited;
  bool ipoib = false;
  bool at_index_0 = false;
};

class PartitionReader {
 public:
  PartitionReader(LineReader& lines, PartitionDialect dialect, std::vector<std::string>& remarks)
      : lines_(lines), dialect_(dialect), remarks_(remarks) {
    define(kDefaultPartition, "Default");
    result_.grants.push_back({.partition = kDefaultPartition});
  }

  Result<std::optional<Partitions>> read() && {
    const auto whole =
        for_each_line(lines_, [&](std::string_view text) { return read_line(text); });
    if (!whole) return fail(whole);
    // The part that is missing may be what narrows the part that is there.
    if (open_) {
      return lines_.fail_at(open_->line, "the file ends before the ';' that closes {}.",
                            open_->name);
    }
    if (!has_definitions_) return std::nullopt;
    for (auto& [key, known] : known_) result_.partitions.push_back(std::move(known.partition));
    return std::move(result_);
  }

 private:
  struct Known {
    Partition partition;
    PKey as_written;  // 0 if the key was chosen here
    std::size_t line = 0;
  };

  void remark(std::string_view text) { remarks_.push_back(at_line(lines_, text)); }

  Result<void> read_line(std::string_view text) {
    for (Halves part{.right = text}; part.right;) {
      part = halve(*part.right, ';');
      std::string_view members = part.left;
      if (!open_ && !members.empty()) {
        const Halves halves = halve(members, ':');
        if (!halves.right) {
          return fail("expected ':' before the members of {}.",
                      quoted(trimmed(members.substr(0, members.find_first_of("=,")))));
        }
        if (auto done = read_heading(halves.left); !done) return done;
        members = *halves.right;
      }
      if (auto done = read_members(members); !done) return done;
      if (part.right) open_.reset();
    }
    return {};
  }

  Result<void> read_heading(std::string_view text) {
    const auto [identity, flags] = halve(text, ',');
    auto [name, number] = halve(identity, '=');
    if (!number && !name.empty() && name[0] >= '0' && name[0] <= '9') {
      number = std::exchange(name, {});
    }
    const Result<PKey> key =
        number ? explicit_key(printable(name), *number) : key_by_name(printable(name));
    if (!key) return fail(key);
    has_definitions_ = true;
    Heading& heading = open_.emplace(Heading{.key = *key, .line = lines_.line_number()});
    heading.name = name.empty() ? fmt::format("{}", *key) : quoted(name);
    heading.flags.group.p_key = as_full_member(*key);
    for (const std::string_view flag : split(flags.value_or(""), ',')) {
      if (auto done = read_flag(heading, flag); !done) return done;
    }
    set_service_level(heading);
    if (!heading.ipoib) return {};

    // Hosts look for the link-local group unless told otherwise, so it is always there.
    GroupFlags broadcast = heading.flags;
    broadcast.scopes.set(kLinkLocalScope);
    return add_groups(broadcast_mgid(*key), broadcast);
  }

  Result<void> read_flag(Heading& heading, std::string_view flag) {
    const auto [name, value] = halve(flag, '=');
    const std::string key = lower_case(name);
    if (key == "defmember") {
      return read_membership(value.value_or("")).map([&](Membership m) { heading.membership = m; });
    }
    if (key != "ipoib" && key != "indx0") {
      return take_group_flag(heading.flags, name, value.value_or(""));
    }
    if (value) return fail("the flag {} takes no value.", key);
    (key == "ipoib" ? heading.ipoib : heading.at_index_0) = true;
    return {};
  }

  Result<void> take_group_flag(GroupFlags& flags, std::string_view name, std::string_view value) {
    return read_group_flag(flags, name, value).map([&] {
      const std::string key = lower_case(name);
      const unsigned code =
          key == "mtu" ? static_cast<unsigned>(flags.group.mtu) : flags.group.rate;
      if ((key != "mtu" && key != "rate") || parse_number(value) == code) return;
      if (std::exchange(remarked_on_units_, true)) return;
      remark(fmt::format("{}={} is read as {}={}. OpenSM understands only the second form.", key,
                         printable(value), key, code));
    });
  }

  void set_service_level(Heading& heading) {
    std::uint8_t& sl = heading.flags.group.sl;
    if (sl != 0 && !dialect_.qos) {
      remark(fmt::format("sl={} has no effect while QoS is off.", std::exchange(sl, 0)));
    }
    const std::uint8_t before = std::exchange(known_[heading.key].partition.sl, sl);
    if (before != 0 && before != sl) {
      remark(fmt::format("this changes the SL of {} from {} to {}.", heading.name, before, sl));
    }
  }

  Known& define(PKey key, const std::string& name) {
    if (!name.empty()) keys_of_name_[name].push_back(key);
    return known_[key] = {.partition = {.key = key, .name = name}, .line = lines_.line_number()};
  }

  Result<PKey> explicit_key(const std::string& name, std::string_view number) {
    PKey written;
    if (auto done = read_into(written, number, "a P_Key", {1, 0xFFFF}); !done) {
      const bool runs_on = number.find_first_of(" \t=") != std::string_view::npos;
      return runs_on ? fail("expected ':' before the members of {}.", quoted(name)) : fail(done);
    }
    const PKey key = partition_of(written);
    if (!key) return fail("{} is not a P_Key: its low 15 bits must not all be 0.", written);

    const auto found = known_.find(key);
    if (found == known_.end()) {
      define(key, name).as_written = written;
      return key;
    }
    const Known& first = found->second;
    if (key == kDefaultPartition || name == first.partition.name) return key;
    if (!first.as_written) {
      return fail("P_Key {} already went to {} on line {}, which names none. Give that its own.",
                  key, quoted(first.partition.name), first.line);
    }
    if (name.empty() || first.partition.name.empty()) return key;
    if (written != first.as_written) {
      return fail(
          "{} would join {} of line {}: {} and {} differ only in the membership bit. "
          "Give each its own P_Key, or both one name.",
          quoted(name), quoted(first.partition.name), first.line, written, first.as_written);
    }
    remark(fmt::format("{} and {} of line {} have P_Key {}, so they are one partition.",
                       quoted(name), quoted(first.partition.name), first.line, key));
    return key;
  }

  Result<PKey> key_by_name(const std::string& name) {
    if (const auto found = keys_of_name_.find(name); found != keys_of_name_.end()) {
      if (found->second.size() == 1) return found->second.front();
      return fail("several partitions are called {}. Add the P_Key of the one meant.",
                  quoted(name));
    }
    while (next_key_ < kDefaultPartition && known_.contains(next_key_)) ++next_key_.value;
    if (next_key_ == kDefaultPartition) return fail("no P_Key is left for {}.", quoted(name));
    define(next_key_, name);
    remark(fmt::format("{} names no P_Key and gets {}, which lines added above it can change.",
                       quoted(name), next_key_));
    return next_key_;
  }

  Result<Membership> read_membership(std::string_view word) {
    constexpr std::array<std::string_view, 3> kWords{"limited", "full", "both"};
    for (std::size_t i = 0; i < kWords.size() && !word.empty(); ++i) {
      if (!equal_ignoring_case(word, kWords[i].substr(0, word.size()))) continue;
      const auto membership = static_cast<Membership>(i);
      if (membership == Membership::limited) return membership;
      if (!kWords[i].starts_with(word) && !std::exchange(remarked_on_case_, true)) {
        remark(fmt::format("{} is read as \"{}\", although OpenSM takes it for \"limited\".",
                           quoted(word), kWords[i]));
      }
      return dialect_.both_memberships ? membership : Membership::full;
    }
    return fail("a membership is full, limited or both, and not {}.", quoted(word));
  }

  Result<void> read_members(std::string_view text) {
    for (Halves item{.right = text}; item.right;) {
      item = halve(*item.right, ',');
      if (item.left.empty()) continue;
      const auto [name, value] = halve(item.left, '=');
      if (equal_ignoring_case(name, "mgid")) {
        return read_group(value.value_or(""), item.right.value_or(""));
      }
      auto done = read_member(name, value);
      if (done) continue;
      if (text.find(':') == std::string_view::npos) return done;
      return fail("expected ';' after the members of {}, which starts on line {}.", open_->name,
                  open_->line);
    }
    return {};
  }

  Result<void> read_member(std::string_view name, std::optional<std::string_view> membership) {
    Grant grant{.partition = open_->key,
                .ports = Ports::one,
                .membership = open_->membership,
                .at_index_0 = open_->at_index_0};
    if (membership) {
      const Result<Membership> given = read_membership(*membership);
      if (!given) return fail(given);
      grant.membership = *given;
    }
    if (equal_ignoring_case(name, "NONE")) return {};

    const auto* word = std::ranges::find_if(
        kPortWords, [&](std::string_view known) { return equal_ignoring_case(name, known); });
    if (word != kPortWords.end()) {
      grant.ports = kPortsOfWord[word - kPortWords.begin()];
      if (grant.ports != Ports::manager) of_all_.insert(grant.partition);
      if (of_all_.size() > kMaxPartitionsOfAll) {
        return fail("at most {} partitions can use ALL and its like.", kMaxPartitionsOfAll);
      }
    } else if (name.empty() || name[0] < '0' || name[0] > '9') {
      return fail("expected a port GUID, ALL or SELF in {}, and not {}.{}", open_->name,
                  quoted(name), did_you_mean(name, kPortWords));
    } else if (auto done = read_into(grant.guid, name, "a port GUID", {.least = 1}); !done) {
      return done;
    }
    result_.grants.push_back(grant);
    return {};
  }

  Result<void> read_group(std::string_view address, std::string_view flag_list) {
    const std::optional<Gid> mgid = parse_gid(address);
    if (!mgid || mgid->prefix >> 56U != 0xFF) {
      return fail("mgid must be a multicast GID such as ff12::1, and not {}.", quoted(address));
    }
    GroupFlags flags = open_->flags;
    for (const std::string_view flag : split(flag_list, ',')) {
      const auto [name, value] = halve(flag, '=');
      if (auto done = take_group_flag(flags, name, value.value_or("")); !done) return done;
    }
    if (flags.scopes.none()) flags.scopes.set(kLinkLocalScope);
    return add_groups(*mgid, flags);
  }

  Result<void> add_groups(Gid mgid, GroupFlags flags) {
    StandingGroup& group = flags.group;
    group.mgid = mgid;
    const std::uint64_t signature = mgid.prefix >> 32U & 0xFFFFU;
    if (signature == 0x401B || signature == 0x601B) {
      if (auto done = complete_ip_group(group); !done) return done;
    }
    for (std::uint64_t scope = 0; scope < flags.scopes.size(); ++scope) {
      if (!flags.scopes[scope]) continue;
      group.mgid.prefix = (group.mgid.prefix & ~(std::uint64_t{0xF} << 48U)) | scope << 48U;
      const auto [found, is_new] = group_of_mgid_.try_emplace(group.mgid, result_.groups.size());
      if (is_new) result_.groups.push_back(group);
      const StandingGroup& first = result_.groups[found->second];
      if (first.p_key != group.p_key) {
        return fail("the group {} already belongs to partition {}.", group.mgid,
                    partition_of(first.p_key));
      }
      if (first != group) remark(fmt::format("the group {} keeps its first flags.", group.mgid));
    }
    if (result_.groups.size() > kMaxGroups)
      return fail("a subnet can hold at most {} groups.", kMaxGroups);
    return {};
  }

  Result<void> complete_ip_group(StandingGroup& group) const {
    const PKey inside(group.mgid.prefix >> 16U);
    if (inside && inside != group.p_key && group.mgid != broadcast_mgid(kDefaultPartition)) {
      return fail("the IP group {} holds P_Key {}. In {} that must be {}, or 0.", group.mgid,
                  inside, open_->name, group.p_key);
    }
    if (group.mtu != open_->flags.group.mtu || group.rate != open_->flags.group.rate) {
      return fail("the IP group {} must have the mtu and rate of {}.", group.mgid, open_->name);
    }
    group.mgid.prefix &= ~std::uint64_t{0xFFFF'0000};
    group.mgid.prefix |= std::uint64_t{group.p_key.value} << 16U;
    if (group.q_key == 0) group.q_key = kIpoibQKey;
    return {};
  }

  bool has_definitions_ = false;
  bool remarked_on_case_ = false;
  bool remarked_on_units_ = false;
  LineReader& lines_;
  PartitionDialect dialect_;
  std::vector<std::string>& remarks_;
  Partitions result_;
  std::optional<Heading> open_;
  std::map<PKey, Known> known_;
  tsl::robin_map<std::string, std::vector<PKey>> keys_of_name_;
  tsl::robin_map<Gid, std::size_t> group_of_mgid_;
  std::set<PKey> of_all_;
  PKey next_key_{1};
};

}  // namespace

Result<std::optional<Partitions>> read_partitions(LineReader& lines, PartitionDialect dialect,
                                                  std::vector<std::string>& remarks) {
  return PartitionReader(lines, dialect, remarks).read();
}

}  // namespace weft::policy
