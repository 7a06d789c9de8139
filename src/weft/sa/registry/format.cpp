#include "weft/sa/registry/format.hpp"

#include <algorithm>

namespace weft::sa {
namespace {

constexpr std::string_view kStoredHeader = "weft registrations 1\n";

enum class StoredKind : std::uint8_t { service = 1, subscription, alias };

#define WEFT_STORED_HEAD(F) \
  F(kind, StoredKind, 0, 8) \
  F(port, Guid, 8, 64)

struct StoredHead : wire::Layout<9> {
  WEFT_FIELDS(StoredHead, WEFT_STORED_HEAD)
};

#define WEFT_STORED_SERVICE(F)           \
  F(expiry_seconds, std::int64_t, 0, 64) \
  F(record, wire::ServiceRecord, 64, 1408)

struct StoredService : wire::Layout<184> {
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
  WEFT_FIELDS(StoredSubscription, WEFT_STORED_SUBSCRIPTION)
};

#define WEFT_STORED_ALIAS(F)   \
  F(index, std::uint8_t, 0, 8) \
  F(guid, Guid, 8, 64)

struct StoredAlias : wire::Layout<9> {
  WEFT_FIELDS(StoredAlias, WEFT_STORED_ALIAS)
};

template <class Body>
void store(std::string& out, StoredKind kind, Guid port, const Body& body) {
  StoredHead head;
  head.set_kind(kind);
  head.set_port(port);
  out.append(head.bytes.begin(), head.bytes.end());
  out.append(body.bytes.begin(), body.bytes.end());
}

StoredService stored_form(const Service& service, Moment now) {
  StoredService stored;
  stored.set_record(service.record);
  if (service.expiry == TimePoint::max()) return stored;
  const auto left = std::chrono::ceil<std::chrono::seconds>(service.expiry - now.steady);
  stored.set_expiry_seconds((now.calendar + left).time_since_epoch().count());
  return stored;
}

StoredSubscription stored_form(const Subscription& subscription) {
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

void revive(const StoredService& stored, Moment now, Registered& entry) {
  Service service{stored.record()};
  const std::int64_t lease = service.record.lease_seconds();
  if (lease != wire::ServiceRecord::kEndlessLease) {
    const std::int64_t today = now.calendar.time_since_epoch().count();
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

template <class Body>
bool read_stored(wire::ByteSpan& rest, Moment now, Registered& entry) {
  if (rest.size() < Body::kSize) return false;
  revive(wire::decode<Body>(rest), now, entry);
  rest = rest.subspan(Body::kSize);
  return true;
}

}  // namespace

std::string encode_registry(const Registrations& registrations, Moment now) {
  std::string out(kStoredHeader);
  for (const auto& entry : registrations) {
    for (const Service& service : entry->services) {
      store(out, StoredKind::service, entry->port, stored_form(service, now));
    }
    for (const Subscription& subscription : entry->subscriptions) {
      store(out, StoredKind::subscription, entry->port, stored_form(subscription));
    }
    for (const auto& [index, guid] : entry->aliases) {
      StoredAlias alias;
      alias.set_index(index);
      alias.set_guid(guid);
      store(out, StoredKind::alias, entry->port, alias);
    }
  }
  return out;
}

Result<std::vector<Registered>> decode_registry(std::string_view bytes, Moment now) {
  if (!bytes.starts_with(kStoredHeader)) return fail("they are in a format of another release");
  bytes.remove_prefix(kStoredHeader.size());
  wire::ByteSpan rest(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  std::vector<Registered> entries;
  while (!rest.empty()) {
    const auto head = wire::decode<StoredHead>(rest);
    rest = rest.subspan(std::min(rest.size(), StoredHead::kSize));
    if (entries.empty() || entries.back().port != head.port()) entries.push_back({head.port()});
    bool is_whole = false;
    switch (head.kind()) {
      case StoredKind::service:
        is_whole = read_stored<StoredService>(rest, now, entries.back());
        break;
      case StoredKind::subscription:
        is_whole = read_stored<StoredSubscription>(rest, now, entries.back());
        break;
      case StoredKind::alias: is_whole = read_stored<StoredAlias>(rest, now, entries.back()); break;
    }
    if (!is_whole || !head.port()) return fail("they are damaged");
  }
  return entries;
}

}  // namespace weft::sa
