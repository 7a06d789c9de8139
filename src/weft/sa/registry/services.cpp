#include "weft/sa/registry/services.hpp"

#include <algorithm>
#include <utility>

namespace weft::sa {
namespace {

using wire::ServiceRecord;

constexpr std::size_t kServiceOwnersPerStep = 16;

auto find_service(std::vector<Service>& services, const ServiceRecord& named) {
  return std::ranges::find_if(services, [&](const Service& service) {
    return service.record.service_id() == named.service_id() &&
           service.record.gid() == named.gid() &&
           partition_of(service.record.p_key()) == partition_of(named.p_key());
  });
}

/// With what is left of its lease.
ServiceRecord as_of(const Service& service, TimePoint now) {
  ServiceRecord record = service.record;
  if (service.is_key_hashed) record.set_key({});
  if (service.expiry == TimePoint::max()) return record;
  const auto left = std::chrono::ceil<std::chrono::seconds>(service.expiry - now);
  record.set_lease_seconds(static_cast<std::uint32_t>(left.count()));
  return record;
}

ServiceRecord as_shown(ServiceRecord record, bool trusted) {
  if (!trusted) record.set_key({});
  return record;
}

/// A service without a partition is offered in all those of its port.
bool is_offered_to(const Viewer& viewer, const Party& owner, PKey partition) {
  if (viewer.trusted || owner == viewer.port) return true;
  if (!partition_of(partition)) return viewer.may_see(owner);
  return viewer.view->policy().share(viewer.port, owner, partition);
}

Registered live_entry(const Registry& registry, Guid port, TimePoint now) {
  Registered entry = registry.copy_of(port);
  std::erase_if(entry.services, [&](const Service& service) { return service.expiry <= now; });
  return entry;
}

Answer list_services(const Request& request, const Registry& registry, TimePoint now) {
  const auto all = registry.all();
  auto step = [all, viewer = request.viewer(), now,
               matcher = wire::RecordMatcher(request.query<ServiceRecord>())](
                  std::size_t index, RecordBytes& records) {
    for (const auto& entry : chunk_of(*all, index, kServiceOwnersPerStep)) {
      const Party owner = viewer.view->own_party(entry->port);
      if (!owner) continue;
      for (const Service& service : entry->services) {
        if (service.expiry <= now) continue;
        const ServiceRecord record = as_of(service, now);
        if (matcher.matches(record.bytes) && is_offered_to(viewer, owner, record.p_key())) {
          append(records, as_shown(record, viewer.trusted));
        }
      }
    }
  };
  return Answer::table<ServiceRecord>(steps_for(all->size(), kServiceOwnersPerStep),
                                      std::move(step));
}

Answer enter_service(const Request& request, const Party& owner, Registry& registry,
                     TimePoint now) {
  using Fields = ServiceRecord::Fields;
  const auto query = request.query<ServiceRecord>();
  Service service{query.record};
  ServiceRecord& record = service.record;
  if (!query.has(Fields::p_key)) record.set_p_key({});
  if (!query.has(Fields::key)) record.set_key({});
  if (!query.has(Fields::lease_seconds)) record.set_lease_seconds(ServiceRecord::kEndlessLease);
  if (record.lease_seconds() != ServiceRecord::kEndlessLease) {
    service.expiry = now + std::chrono::seconds(record.lease_seconds());
  }
  if (partition_of(record.p_key()) && !request.view->policy().p_key_in(owner, record.p_key())) {
    return Answer::refuse(wire::sa_status::kInvalidRequest);
  }

  Registered entry = live_entry(registry, request.view->guid_of(owner), now);
  const auto earlier = find_service(entry.services, record);
  const std::size_t quota =
      request.view->options().quota(&policy::Options::most_services, kServicesPerPort);
  if (earlier != entry.services.end()) {
    if (!earlier->has_key({}) && !earlier->has_key(record.key()) && !request.trusted) {
      return Answer::refuse(wire::sa_status::kDenied);
    }
    *earlier = service;
  } else if (entry.services.size() < quota) {
    entry.services.push_back(service);
  } else {
    registry.note_quota(owner, quota, "services");
    return Answer::refuse(wire::sa_status::kNoResources);
  }
  registry.put(std::move(entry));
  return Answer::of(as_shown(record, request.trusted));
}

// Stock tools delete by sending back a record that they were shown, with hardly any mask and, of
// necessity, without its key.
Answer remove_service(const Request& request, const Party& owner, Registry& registry,
                      TimePoint now) {
  const auto query = request.query<ServiceRecord>();
  Registered entry = live_entry(registry, request.view->guid_of(owner), now);
  const auto found = find_service(entry.services, query.record);
  if (found == entry.services.end()) return Answer::refuse(wire::sa_status::kNoRecords);
  if (query.has(ServiceRecord::Fields::key) && !found->has_key(query.record.key()) &&
      !request.trusted) {
    return Answer::refuse(wire::sa_status::kDenied);
  }
  const ServiceRecord removed = as_of(*found, now);
  entry.services.erase(found);
  registry.put(std::move(entry));
  return Answer::of(as_shown(removed, request.trusted));
}

Answer change_service(const Request& request, Registry& registry, TimePoint now) {
  using Fields = ServiceRecord::Fields;
  const auto query = request.query<ServiceRecord>();
  const bool is_set = request.method() == wire::Method::set;
  if (is_set && !(query.has(Fields::service_id) && query.has(Fields::gid))) {
    return Answer::refuse(wire::sa_status::kInsufficientComponents);
  }
  const Gid gid = query.record.gid();
  // By the GUID alone: osmtest, for one, leaves the prefix at zero.
  const Party owner = names_group(gid) ? request.requester : request.viewer().find_party(gid.guid);
  if (!owner) {
    return Answer::refuse(is_set ? wire::sa_status::kInvalidGid : wire::sa_status::kNoRecords);
  }
  if (owner != request.requester && !request.trusted) {
    return Answer::refuse(wire::sa_status::kDenied);
  }
  return is_set ? enter_service(request, owner, registry, now)
                : remove_service(request, owner, registry, now);
}

}  // namespace

void serve_services(Dispatcher& dispatcher, Registry& registry, mad::Scheduler& scheduler) {
  using enum wire::Method;
  dispatcher.serve_queries(ServiceRecord::kId, [&](const Request& request) {
    return list_services(request, registry, scheduler.now());
  });
  dispatcher.serve(ServiceRecord::kId, {set, remove}, [&](const Request& request) {
    return change_service(request, registry, scheduler.now());
  });
}

}  // namespace weft::sa
