#include "weft/sa/registry/subscriptions.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace weft::sa {
namespace {

using wire::InformInfo;
using wire::InformInfoRecord;

constexpr std::size_t kSubscribersPerStep = 16;

auto find_subscription(std::vector<Subscription>& subscriptions, const InformInfo& named) {
  const auto identity = [](const InformInfo& info) {
    const bool by_lid = !info.gid();
    const bool by_range = by_lid && info.lid_range_begin() != InformInfo::kAnyLid;
    return std::tuple(info.gid(), by_lid ? info.lid_range_begin() : Lid(),
                      by_range ? info.lid_range_end() : Lid(), info.is_generic(), info.type(),
                      info.trap_number(), info.producer(), info.qp());
  };
  return std::ranges::find_if(subscriptions, [&](const Subscription& subscription) {
    return identity(subscription.info) == identity(named);
  });
}

std::uint16_t unused_enumeration(const std::vector<Subscription>& subscriptions) {
  std::uint16_t number = 0;
  while (std::ranges::count(subscriptions, number, &Subscription::enumeration) != 0) ++number;
  return number;
}

/// Whether what a subscription is about is no secret from the viewer.
bool may_know_subject(const Viewer& viewer, const InformInfo& info) {
  if (viewer.trusted || !info.gid()) return true;
  const Party subject =
      viewer.view->is_local(info.gid()) ? viewer.view->own_party(info.gid().guid) : Party();
  return subject && viewer.may_see(subject);
}

Answer list_subscriptions(const Request& request, const Registry& registry) {
  const auto all = registry.all();
  auto step = [all, viewer = request.viewer(),
               matcher = wire::RecordMatcher(request.query<InformInfoRecord>())](
                  std::size_t index, RecordBytes& records) {
    for (const auto& entry : chunk_of(*all, index, kSubscribersPerStep)) {
      const Party port = viewer.view->own_party(entry->port);
      if (!port || !viewer.may_see(port)) continue;
      for (const Subscription& subscription : entry->subscriptions) {
        InformInfo info = subscription.info;
        if (port != viewer.port && !may_know_subject(viewer, info)) continue;
        if (!viewer.trusted) info.set_qp(0);
        InformInfoRecord record;
        record.set_subscriber_gid(viewer.view->gid_of(port));
        record.set_enumeration(subscription.enumeration);
        record.set_inform_info(info);
        if (matcher.matches(record.bytes)) append(records, record);
      }
    }
  };
  return Answer::table<InformInfoRecord>(steps_for(all->size(), kSubscribersPerStep),
                                         std::move(step));
}

Answer subscribe(const Request& request, InformInfo info, Registry& registry) {
  const InformInfo asked = info;
  const bool is_secret = info.is_generic() && is_security_trap(info.trap_number());
  const bool is_unknown =
      info.gid() && !names_group(info.gid()) && !request.viewer().find_party(info.gid());
  if ((is_secret && !request.trusted) || is_unknown) {
    return Answer::refuse(wire::sa_status::kInvalidRequest);
  }
  // Reports go back the way that the request came, so that they cannot be aimed at anyone else.
  Subscription subscription{.sa_key = request.trusted ? request.key() : Secret(),
                            .address = request.message.address};
  if (subscription.address.q_key == 0) subscription.address.q_key = mad::kGeneralQKey;
  info.set_qp(subscription.address.remote_qp);
  subscription.info = info;

  Registered entry = registry.copy_of(request.view->guid_of(request.requester));
  const auto earlier = find_subscription(entry.subscriptions, info);
  const std::size_t quota =
      request.view->options().quota(&policy::Options::most_subscriptions, kSubscriptionsPerPort);
  if (earlier != entry.subscriptions.end()) {
    subscription.enumeration = earlier->enumeration;
    *earlier = subscription;
  } else if (entry.subscriptions.size() < quota) {
    subscription.enumeration = unused_enumeration(entry.subscriptions);
    entry.subscriptions.push_back(subscription);
  } else {
    registry.note_quota(request.requester, quota, "subscriptions");
    return Answer::refuse(wire::sa_status::kNoResources);
  }
  registry.put(std::move(entry));
  return Answer::of(asked);
}

Answer unsubscribe(const Request& request, InformInfo info, Registry& registry) {
  const InformInfo asked = info;
  if (info.qp() == 0) info.set_qp(request.message.address.remote_qp);
  Registered entry = registry.copy_of(request.view->guid_of(request.requester));
  const auto found = find_subscription(entry.subscriptions, info);
  if (found == entry.subscriptions.end()) return Answer::refuse(wire::sa_status::kInvalidRequest);
  entry.subscriptions.erase(found);
  registry.put(std::move(entry));
  return Answer::of(asked);
}

}  // namespace

void serve_subscriptions(Dispatcher& dispatcher, Registry& registry) {
  dispatcher.serve_queries(InformInfoRecord::kId, [&](const Request& request) {
    return list_subscriptions(request, registry);
  });
  dispatcher.serve(InformInfo::kId, {wire::Method::set}, [&](const Request& request) {
    const auto info = request.message.data_as<InformInfo>();
    // The flag has a whole byte to itself.
    if (info.bytes[InformInfo::Fields::subscribe.offset / 8] > 1) {
      return Answer::refuse(wire::sa_status::kInvalidRequest);
    }
    return info.subscribe() ? subscribe(request, info, registry)
                            : unsubscribe(request, info, registry);
  });
}

}  // namespace weft::sa
