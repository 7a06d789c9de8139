#include "weft/sm/multicast/memory.hpp"

#include <tsl/robin_set.h>

#include "weft/base/text.hpp"

namespace weft::sm {
namespace {

constexpr std::string_view kGroupKind = "group";
constexpr std::string_view kMemberKind = "member";
constexpr Duration kAskMasterInterval = std::chrono::seconds(5);
constexpr std::size_t kLargestGroupTable = 16U << 20U;

#define WEFT_STORED_MEMBER(F) \
  F(port, Guid, 0, 64)        \
  F(by_proxy, bool, 64, 1)    \
  F(join_state, std::uint8_t, 68, 4)

struct StoredMember : wire::Layout<9> {
  WEFT_STORED_MEMBER(WEFT_FIELD_ACCESSORS)
};

fabric::MulticastGroups load_groups(state::Journal& journal, Log& log) {
  std::map<Gid, std::shared_ptr<fabric::MulticastGroup>> by_mgid;
  fabric::MulticastGroups groups;
  const auto take_group = [&](const state::Record& each) {
    const auto record = state::layout_in<wire::McMemberRecord>(each.value);
    if (record)
      groups.push_back(by_mgid[record->mgid()] = std::make_shared<fabric::MulticastGroup>(
                           fabric::MulticastGroup{*record}));
    return record.has_value();
  };
  const auto take_member = [&](const state::Record& each) {
    const auto member = state::layout_in<StoredMember>(each.value);
    const auto group = by_mgid.find({each.key[0], Guid(each.key[1])});
    if (!member || group == by_mgid.end()) return false;
    group->second->members.push_back(
        {Guid(each.key[2]), member->port(), member->join_state(), member->by_proxy()});
    return true;
  };
  for (const auto& read : {journal.read_shared(kGroupKind, take_group),
                           journal.read_shared(kMemberKind, take_member)}) {
    if (!read)
      log.warning("Hosts must join their multicast groups again: {}", read.error().message);
  }
  return groups;
}

}  // namespace

MulticastMemory::MulticastMemory(const Surroundings& surroundings, const Manager& manager,
                                 fabric::GroupRegistry& registry)
    : surroundings_(surroundings),
      manager_(manager),
      registry_(registry),
      remembered_(load_groups(*surroundings.storage.journal(), surroundings.log)),
      ask_timer_(surroundings.scheduler) {
  ask_timer_.start(std::chrono::seconds(1), [this] { ask_master(); });
}

fabric::MulticastGroups MulticastMemory::recall(const Plan& plan, const Inventory& found) const {
  if (remembered_.empty()) return {};
  const Topology& topology = *plan.topology;
  const Lid own_lid = topology.port(found.endport_of(found.local)).lid;
  const Lid followed = manager_.lately_followed_master();
  tsl::robin_set<Guid> loyal;
  for (const PortRef endport : topology.endports()) {
    const fabric::PortRecord& port = found.port(endport);
    const Lid named = port.info.master_sm_lid();
    if (!port.read || named == own_lid || (named && named == followed))
      loyal.insert(topology.port(endport).guid);
  }
  fabric::MulticastGroups groups;
  for (const auto& old : remembered_) {
    fabric::MulticastGroup group = *old;
    std::erase_if(group.members, [&](const auto& member) { return loyal.count(member.port) == 0; });
    groups.push_back(std::make_shared<const fabric::MulticastGroup>(std::move(group)));
  }
  return groups;
}

void MulticastMemory::read_journal() {
  state::Journal& journal = *surroundings_.storage.journal();
  if (journal.is_mirrored(kGroupKind) || journal.is_mirrored(kMemberKind))
    remembered_ = load_groups(journal, surroundings_.log);
}

void MulticastMemory::save_soon() {
  surroundings_.storage.save_soon(this, [this] { stage(); });
}

void MulticastMemory::stage() {
  fabric::MulticastGroups groups = registry_.snapshot();
  std::erase_if(groups, [](const auto& group) { return !group->record.mgid(); });
  const auto list_groups = [groups] {
    state::Records records;
    for (const auto& group : groups)
      records.push_back({{group->record.mgid().prefix, group->record.mgid().guid.value},
                         state::value_of(group->record)});
    return records;
  };
  const auto list_members = [groups] {
    state::Records records;
    for (const auto& group : groups) {
      const Gid mgid = group->record.mgid();
      for (const fabric::GroupMember& member : group->members) {
        StoredMember stored;
        stored.set_port(member.port);
        stored.set_by_proxy(member.by_proxy);
        stored.set_join_state(member.join_state);
        records.push_back(
            {{mgid.prefix, mgid.guid.value, member.guid.value}, state::value_of(stored)});
      }
    }
    return records;
  };
  surroundings_.storage.journal()->stage({{kGroupKind, list_groups}, {kMemberKind, list_members}});
}

void MulticastMemory::on_withdraw() {
  remembered_ = registry_.snapshot();
  std::erase_if(remembered_, [](const auto& group) { return !group->record.mgid(); });
}

// Nothing in the switches says which group an MLID is for, so a standby that cannot follow the
// journal keeps the list that the master's SA gives.
void MulticastMemory::ask_master() {
  const auto again = [this] { ask_timer_.start(kAskMasterInterval, [this] { ask_master(); }); };
  if (manager_.state() != wire::SmState::standby || manager_.lately_followed_master())
    return again();
  if (!master_) {
    auto opened = mad::SaClient::open(
        surroundings_.port, surroundings_.scheduler,
        {.max_response_size = kLargestGroupTable, .give_up_after = 2 * kAskMasterInterval});
    if (!opened) return again();
    master_ = std::move(*opened);
  }
  master_->get_table(
      wire::Query<wire::McMemberRecord>(), lifetime_.guard([this, again](auto&& records) {
        again();
        if (!records || manager_.state() != wire::SmState::standby) return;
        read_journal();  // lest what it has replace this newer list later
        remembered_.clear();
        for (const wire::McMemberRecord& record : *records) {
          remembered_.push_back(
              std::make_shared<const fabric::MulticastGroup>(fabric::MulticastGroup{record}));
        }
      }));
}

}  // namespace weft::sm
