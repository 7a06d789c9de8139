#include "weft/sm/multicast/memory.hpp"

#include <tsl/robin_set.h>

#include <mutex>

#include "weft/base/text.hpp"

namespace weft::sm {
namespace {

constexpr std::string_view kGroupsName = "multicast-groups";
constexpr std::string_view kGroupsFormat = "weft groups 1\n";
constexpr Duration kGroupSaveDelay = std::chrono::milliseconds(250);
constexpr Duration kGroupSaveRetryDelay = std::chrono::seconds(10);
constexpr Duration kAskMasterInterval = std::chrono::seconds(5);
constexpr std::size_t kLargestGroupTable = 16U << 20U;

#define WEFT_STORED_GROUP(F)              \
  F(record, wire::McMemberRecord, 0, 416) \
  F(member_count, std::uint32_t, 416, 32)

/// Its members follow it.
struct StoredGroup : wire::Layout<56> {
  WEFT_STORED_GROUP(WEFT_FIELD_ACCESSORS)
};

#define WEFT_STORED_MEMBER(F) \
  F(guid, Guid, 0, 64)        \
  F(port, Guid, 64, 64)       \
  F(by_proxy, bool, 128, 1)   \
  F(join_state, std::uint8_t, 132, 4)

struct StoredMember : wire::Layout<17> {
  WEFT_STORED_MEMBER(WEFT_FIELD_ACCESSORS)
};

template <class Stored>
Stored take_stored(std::string_view& rest) {
  Stored stored;
  std::copy_n(rest.begin(), Stored::kSize, stored.bytes.begin());
  rest.remove_prefix(Stored::kSize);
  return stored;
}

}  // namespace

std::string encode_groups(const fabric::MulticastGroups& groups) {
  std::string text(kGroupsFormat);
  for (const auto& group : groups) {
    if (!group->record.mgid()) continue;
    StoredGroup head;
    head.set_record(group->record);
    head.set_member_count(group->members.size());
    text.append(head.bytes.begin(), head.bytes.end());
    for (const fabric::GroupMember& member : group->members) {
      StoredMember stored;
      stored.set_guid(member.guid);
      stored.set_port(member.port);
      stored.set_by_proxy(member.by_proxy);
      stored.set_join_state(member.join_state);
      text.append(stored.bytes.begin(), stored.bytes.end());
    }
  }
  return text;
}

Result<fabric::MulticastGroups> decode_groups(std::string_view stored) {
  if (!stored.starts_with(kGroupsFormat)) return fail("they are in another release's format");
  stored.remove_prefix(kGroupsFormat.size());
  fabric::MulticastGroups groups;
  while (!stored.empty()) {
    if (stored.size() < StoredGroup::kSize) return fail("they are cut short");
    const auto head = take_stored<StoredGroup>(stored);
    if (stored.size() / StoredMember::kSize < head.member_count())
      return fail("they are cut short");
    fabric::MulticastGroup group{.record = head.record()};
    for (std::uint32_t left = head.member_count(); left > 0; --left) {
      const auto member = take_stored<StoredMember>(stored);
      group.members.push_back(
          {member.guid(), member.port(), member.join_state(), member.by_proxy()});
    }
    groups.push_back(std::make_shared<const fabric::MulticastGroup>(std::move(group)));
  }
  return groups;
}

/// Keeps a save that is slow in the background from overwriting a later one.
class MulticastMemory::Writer {
 public:
  explicit Writer(Store& store) : store_(store) {}

  /// Returns what went wrong, if anything did.
  std::vector<fabric::Fault> write(std::uint64_t serial, const fabric::MulticastGroups& groups) {
    const std::string text = encode_groups(groups);
    const std::scoped_lock lock(mutex_);
    if (serial < last_serial_) return {};
    last_serial_ = serial;
    const Result<void> saved = store_.save(kGroupsName, text);
    if (saved) return {};
    return {{fmt::format("Multicast memberships are not stored yet: {}", saved.error().message)}};
  }

 private:
  Store& store_;
  std::mutex mutex_;
  std::uint64_t last_serial_ = 0;
};

MulticastMemory::MulticastMemory(const Surroundings& surroundings, const Manager& manager,
                                 fabric::GroupRegistry& registry)
    : surroundings_(surroundings),
      manager_(manager),
      registry_(registry),
      writer_(std::make_shared<Writer>(surroundings.store)),

      save_timer_(surroundings.scheduler),
      ask_timer_(surroundings.scheduler) {
  const auto loaded = surroundings.store.load(kGroupsName).and_then([](const auto& stored) {
    return decode_groups(stored ? *stored : kGroupsFormat);
  });
  if (loaded) {
    remembered_ = *loaded;
  } else {
    surroundings.log.warning(
        "Hosts must join their multicast groups again, as the stored ones "
        "cannot be used: {}.",
        loaded.error().message);
  }
  ask_timer_.start(std::chrono::seconds(1), [this] { ask_master(); });
}

fabric::MulticastGroups MulticastMemory::recall(const Plan& plan,
                                                const fabric::Inventory& found) const {
  if (remembered_.empty()) return {};
  const fabric::Topology& topology = *plan.topology;
  const Lid own_lid = topology.port(found.endport_of(found.local)).lid;
  tsl::robin_set<Guid> loyal;
  for (const fabric::PortRef endport : topology.endports()) {
    const fabric::PortRecord& port = found.port(endport);
    if (!port.read || port.info.master_sm_lid() == own_lid)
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

void MulticastMemory::save_soon() {
  is_unsaved_ = true;
  if (!is_saving_ && !save_timer_.running()) save_timer_.start(kGroupSaveDelay, [this] { save(); });
}

void MulticastMemory::save() {
  is_unsaved_ = false;
  is_saving_ = true;
  const auto faults = std::make_shared<std::vector<fabric::Fault>>();
  surroundings_.scheduler.run_in_background(
      [faults, writer = writer_, serial = ++saves_begun_, groups = registry_.snapshot()] {
        *faults = writer->write(serial, groups);
      },
      [this, faults, alive = std::weak_ptr(alive_)] {
        if (alive.expired()) return;
        is_saving_ = false;
        surroundings_.faults.update(Fault::Topic::group_store, *faults);
        is_unsaved_ = is_unsaved_ || !faults->empty();
        if (!is_unsaved_) return;
        save_timer_.start(faults->empty() ? kGroupSaveDelay : kGroupSaveRetryDelay,
                          [this] { save(); });
      });
}

void MulticastMemory::flush() {
  if (!std::exchange(is_unsaved_, false) && !is_saving_) return;
  save_timer_.stop();
  surroundings_.faults.update(Fault::Topic::group_store,
                              writer_->write(++saves_begun_, registry_.snapshot()));
}

void MulticastMemory::on_withdraw() {
  remembered_ = registry_.snapshot();
  std::erase_if(remembered_, [](const auto& group) { return !group->record.mgid(); });
}

// Nothing in the switches says which group an MLID is for, so a standby keeps the master's list.
void MulticastMemory::ask_master() {
  const auto again = [this] { ask_timer_.start(kAskMasterInterval, [this] { ask_master(); }); };
  if (manager_.state() != wire::SmState::standby) return again();
  if (!master_) {
    auto opened = mad::SaClient::open(
        surroundings_.port, surroundings_.scheduler,
        {.max_response_size = kLargestGroupTable, .give_up_after = 2 * kAskMasterInterval});
    if (!opened) return again();
    master_ = std::move(*opened);
  }
  master_->get_table(wire::Query<wire::McMemberRecord>(),
                     [this, again, alive = std::weak_ptr(alive_)](auto&& records) {
                       if (alive.expired()) return;
                       again();
                       if (!records || manager_.state() != wire::SmState::standby) return;
                       remembered_.clear();
                       for (const wire::McMemberRecord& record : *records) {
                         remembered_.push_back(std::make_shared<const fabric::MulticastGroup>(
                             fabric::MulticastGroup{record}));
                       }
                     });
}

}  // namespace weft::sm
