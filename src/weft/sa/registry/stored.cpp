#include "weft/sa/registry/stored.hpp"

#include <algorithm>

namespace weft::sa {
namespace {

#define WEFT_STORED_SERVICE(F)           \
  F(is_key_hashed, bool, 0, 1)           \
  F(expiry_seconds, std::int64_t, 1, 63) \
  F(record, wire::ServiceRecord, 64, 1408)

struct StoredService : wire::Layout<184> {
  static constexpr std::string_view kKind = "service";
  WEFT_FIELDS(StoredService, WEFT_STORED_SERVICE)
};

#define WEFT_STORED_SUBSCRIPTION(F)      \
  F(info, wire::InformInfo, 0, 288)      \
  F(enumeration, std::uint16_t, 288, 16) \
  F(q_key, std::uint32_t, 304, 32)       \
  F(p_key, PKey, 336, 16)                \
  F(sl, std::uint8_t, 352, 4)            \
  F(remote_gid, Gid, 360, 128)           \
  F(sa_key, Secret, 488, 64)

struct StoredSubscription : wire::Layout<69> {
  static constexpr std::string_view kKind = "subscription";
  WEFT_FIELDS(StoredSubscription, WEFT_STORED_SUBSCRIPTION)
};

#define WEFT_STORED_ALIAS(F)   \
  F(index, std::uint8_t, 0, 8) \
  F(guid, Guid, 8, 64)

struct StoredAlias : wire::Layout<9> {
  static constexpr std::string_view kKind = "alias";
  WEFT_FIELDS(StoredAlias, WEFT_STORED_ALIAS)
};

#define WEFT_STORED_FORGOTTEN_ALIAS(F) F(index, std::uint8_t, 0, 8)

struct StoredForgottenAlias : wire::Layout<1> {
  static constexpr std::string_view kKind = "forgotten_alias";
  WEFT_FIELDS(StoredForgottenAlias, WEFT_STORED_FORGOTTEN_ALIAS)
};

StoredService stored_form(const Service& service, Moment now) {
  StoredService stored;
  stored.set_record(service.record);
  stored.set_is_key_hashed(service.is_key_hashed);
  if (service.expiry == TimePoint::max()) return stored;
  const auto left = std::chrono::ceil<std::chrono::seconds>(service.expiry - now.steady);
  stored.set_expiry_seconds(now.calendar_seconds + left.count());
  return stored;
}

StoredSubscription stored_form(const Subscription& subscription, Moment /*now*/) {
  StoredSubscription stored;
  stored.set_info(subscription.info);
  stored.set_enumeration(subscription.enumeration);
  stored.set_q_key(subscription.address.q_key);
  stored.set_p_key(subscription.address.p_key);
  stored.set_sl(subscription.address.sl);
  stored.set_sa_key(subscription.sa_key);
  if (subscription.address.global) stored.set_remote_gid(subscription.address.global->remote_gid);
  return stored;
}

StoredAlias stored_form(const std::pair<const std::uint8_t, Guid>& alias, Moment /*now*/) {
  StoredAlias stored;
  stored.set_index(alias.first);
  stored.set_guid(alias.second);
  return stored;
}

StoredForgottenAlias stored_form(std::uint8_t index, Moment /*now*/) {
  StoredForgottenAlias stored;
  stored.set_index(index);
  return stored;
}

void revive(const StoredService& stored, Moment now, Registered& entry) {
  Service service{.record = stored.record(), .is_key_hashed = stored.is_key_hashed()};
  const std::int64_t lease = service.record.lease_seconds();
  if (lease != wire::ServiceRecord::kEndlessLease) {
    const std::int64_t today = now.calendar_seconds;
    if (stored.expiry_seconds() <= today) return;
    // A clock that was set back must not lengthen a lease.
    service.expiry =
        now.steady + std::chrono::seconds(std::min(stored.expiry_seconds() - today, lease));
  }
  entry.services.push_back(service);
}

void revive(const StoredSubscription& stored, Moment /*now*/, Registered& entry) {
  mad::Address address{.remote_qp = stored.info().qp(),
                       .q_key = stored.q_key(),
                       .p_key = stored.p_key(),
                       .sl = stored.sl()};
  if (stored.remote_gid()) address.global = mad::GlobalRoute{.remote_gid = stored.remote_gid()};
  entry.subscriptions.push_back({stored.info(), stored.enumeration(), stored.sa_key(), address});
}

void revive(const StoredAlias& stored, Moment /*now*/, Registered& entry) {
  entry.aliases[stored.index()] = stored.guid();
}

void revive(const StoredForgottenAlias& stored, Moment /*now*/, Registered& entry) {
  entry.forgotten_aliases.insert(stored.index());
}

}  // namespace

std::vector<Registered> load_registrations(state::Journal& journal, Moment now, Log& log) {
  std::map<Guid, Registered> ports;
  const auto load = [&]<class Stored>(const Stored&) {
    const auto read = journal.read_shared(Stored::kKind, [&](const state::Record& each) {
      const auto stored = state::layout_in<Stored>(each.value);
      const Guid port(each.key[0]);
      if (stored && port)
        revive(*stored, now, ports.try_emplace(port, Registered{port}).first->second);
      return stored && port;
    });
    if (!read) log.warning("Hosts must register with the SA again: {}", read.error().message);
  };
  load(StoredService());
  load(StoredSubscription());
  load(StoredAlias());
  load(StoredForgottenAlias());
  std::vector<Registered> entries;
  entries.reserve(ports.size());
  for (auto& [port, entry] : ports) entries.push_back(std::move(entry));
  return entries;
}

bool are_registrations_mirrored(const state::Journal& journal) {
  return std::ranges::any_of(std::array{StoredService::kKind, StoredSubscription::kKind,
                                        StoredAlias::kKind, StoredForgottenAlias::kKind},
                             [&](std::string_view kind) { return journal.is_mirrored(kind); });
}

void withhold_secrets(std::string_view kind, std::string& value) {
  if (auto stored = state::layout_in<StoredSubscription>(value);
      stored && kind == StoredSubscription::kKind) {
    stored->set_sa_key({});
    value = state::value_of(*stored);
  }
  auto stored = state::layout_in<StoredService>(value);
  if (!stored || kind != StoredService::kKind || stored->is_key_hashed()) return;
  wire::ServiceRecord record = stored->record();
  if (record.key() == wire::ServiceKey()) return;
  record.set_key(Service::hash_of(record.key()));
  stored->set_record(record);
  stored->set_is_key_hashed(true);
  value = state::value_of(*stored);
}

void stage_registrations(state::Journal& journal, const std::shared_ptr<const Registrations>& all,
                         Moment now) {
  const auto stage = [&](std::string_view kind, auto list) {
    journal.stage(kind, [=] {
      state::Records records;
      for (const auto& entry : *all) {
        for (std::uint64_t index = 0; const auto& item : (*entry).*list)
          records.push_back(
              {{entry->port.value, index++}, state::value_of(stored_form(item, now))});
      }
      return records;
    });
  };
  stage(StoredService::kKind, &Registered::services);
  stage(StoredSubscription::kKind, &Registered::subscriptions);
  stage(StoredAlias::kKind, &Registered::aliases);
  stage(StoredForgottenAlias::kKind, &Registered::forgotten_aliases);
}

}  // namespace weft::sa
