#include "weft/sa/paths/finder.hpp"

#include <algorithm>
#include <utility>

#include "weft/sa/core/selectors.hpp"

namespace weft::sa {
namespace {

using wire::PathRecord;
using wire::Rate;
using wire::Selector;
using PathFields = PathRecord::Fields;

/// As OpenSM ranks a path that shares both its LIDs with better ones.
constexpr std::uint8_t kLeastPreferred = 2;

/// A path can be used at less than it carries. This is the most, up to `possible`, that a selector
/// accepts, and nothing if that is below `least`.
std::optional<std::uint32_t> most_accepted(std::uint32_t possible, Selector selector,
                                           std::uint32_t asked, std::uint32_t least) {
  if (selector == Selector::less_than && asked <= least) return std::nullopt;
  if (selector == Selector::less_than) return std::min(possible, asked - 1);
  if (selector == Selector::exactly) possible = std::min(possible, asked);
  return wire::satisfies(possible, selector, asked) ? std::optional(possible) : std::nullopt;
}

/// Sets the MTU, rate and lifetime, or fails if the query accepts none that are possible.
bool negotiate(const PathQuery& query, PathRecord& path) {
  const PathRecord& asked = query.record;
  const auto mtu =
      most_accepted(static_cast<std::uint32_t>(path.mtu()), selector_of(query, PathFields::mtu),
                    static_cast<std::uint32_t>(asked.mtu()), 1);
  const auto lifetime =
      most_accepted(path.lifetime(), selector_of(query, PathFields::lifetime), asked.lifetime(), 0);
  if (!mtu || !lifetime) return false;
  path.set_mtu(static_cast<wire::Mtu>(*mtu));
  path.set_lifetime(static_cast<std::uint8_t>(*lifetime));

  const Selector of_rate = selector_of(query, PathFields::rate);
  if (of_rate == Selector::best) return true;
  const auto mbps = most_accepted(wire::mbps_of(path.rate()), of_rate, wire::mbps_of(asked.rate()),
                                  wire::mbps_of(Rate::gbps_2_5));
  if (mbps) path.set_rate(wire::rate_at_most(*mbps));
  return mbps.has_value();
}

bool is_fast_enough(const PathQuery& query, Capacity capacity) {
  const Selector of_rate = selector_of(query, PathFields::rate);
  return of_rate == Selector::best ||
         most_accepted(wire::mbps_of(wire::rate_at_most(capacity.mbps())), of_rate,
                       wire::mbps_of(query.record.rate()), wire::mbps_of(Rate::gbps_2_5));
}

/// The fields that the requester chooses, and the fabric does not care about.
void echo_choices(const PathQuery& query, PathRecord& path) {
  const PathRecord& asked = query.record;
  if (query.has(PathFields::service_id)) path.set_service_id(asked.service_id());
  if (query.has(PathFields::flow_label)) path.set_flow_label(asked.flow_label());
  if (query.has(PathFields::hop_limit)) path.set_hop_limit(asked.hop_limit());
  if (query.has(PathFields::traffic_class)) path.set_traffic_class(asked.traffic_class());
  if (query.has(PathFields::qos_class)) path.set_qos_class(asked.qos_class());
}

PathEnd end_at(const Terminal& terminal, unsigned offset) {
  return {terminal.port.port, Lid(terminal.first_lid.value + offset)};
}

}  // namespace

Terminal Terminal::whole(const SubnetView& view, const Party& port) {
  if (port.guest) return {port, view.gid_of(port), view.lid_of(port)};
  const fabric::Port& known = view.topology().port(port.port);
  return {port, {view.prefix(), known.guid}, known.lid, 1U << known.lmc};
}

wire::Status check_path_query(const PathQuery& query) {
  if ((query.mask & PathFields::service_id.mask) != 0 && !query.has(PathFields::service_id)) {
    return wire::sa_status::kInsufficientComponents;
  }
  return has_valid_codes(query) ? wire::Status::ok : wire::sa_status::kInvalidRequest;
}

PathFinder::PathFinder(Viewer viewer, std::shared_ptr<const RouteGauge> gauge,
                       const PathQuery& query)
    : viewer_(std::move(viewer)), gauge_(std::move(gauge)), query_(query) {}

std::optional<policy::PathTerms> PathFinder::terms_between(const Party& from,
                                                           const Party& to) const {
  const PathRecord& asked = query_.record;
  // Raw packets have no P_Key, so a raw path would lead out of every partition.
  if (query_.has(PathFields::raw_traffic) && asked.raw_traffic()) return std::nullopt;
  policy::PathQuery question{.source = from, .destination = to};
  if (query_.has(PathFields::p_key)) question.p_key = asked.p_key();
  if (query_.has(PathFields::service_id)) question.service_id = asked.service_id();
  if (query_.has(PathFields::qos_class)) question.qos_class = asked.qos_class();
  if (query_.has(PathFields::sl)) question.sl = asked.sl();

  const policy::PortPolicy& policy = viewer_.view->policy();
  const auto terms = policy.path(question);
  if (!terms) return std::nullopt;
  if (viewer_.is_in(terms->p_key)) return *terms;
  if (question.p_key) return std::nullopt;
  // A third party learns only of paths in its own partitions.
  for (const PKey key : policy.shared_p_keys(from, to)) {
    question.p_key = key;
    if (!viewer_.is_in(key)) continue;
    if (const auto other = policy.path(question)) return *other;
  }
  return std::nullopt;
}

// The codes for 28 and 50 Gb/s came with 2x links, and mean nothing to older adapters.
Rate PathFinder::understood_rate(Rate rate, PortRef from, PortRef to) const {
  if (rate != Rate::gbps_28 && rate != Rate::gbps_50) return rate;
  const auto understands = [&](PortRef port) {
    const wire::PortInfo& info = viewer_.view->inventory().port(port).info;
    return info.has(wire::capability::kMask2) &&
           (info.capability_mask2() & wire::capability2::kWidth2x) != 0;
  };
  if (understands(from) && understands(to)) return rate;
  return rate == Rate::gbps_28 ? Rate::gbps_25 : Rate::gbps_40;
}

std::optional<PathRecord> PathFinder::make(const Terminal& from, const Terminal& to, PathEnd source,
                                           PathEnd destination,
                                           const policy::PathTerms& terms) const {
  // A virtual port has the routes of its physical one.
  const auto routed = [this](const Terminal& terminal, PathEnd end) {
    return terminal.port.guest ? PathEnd{end.port, viewer_.view->lid_of(end.port)} : end;
  };
  const auto route = gauge_->measure(routed(from, source), routed(to, destination));
  if (!route) return std::nullopt;
  const bool is_reversible = route->back && is_fast_enough(query_, *route->back);
  if (query_.has(PathFields::reversible) && query_.record.reversible() && !is_reversible) {
    return std::nullopt;
  }
  Rate rate = wire::rate_at_most(route->capacity.mbps());
  if (terms.rate_limit) rate = wire::slower(rate, static_cast<Rate>(*terms.rate_limit));

  auto path = exact_record<PathRecord>();
  path.set_sgid(from.gid);
  path.set_dgid(to.gid);
  path.set_slid(source.lid);
  path.set_dlid(destination.lid);
  path.set_reversible(is_reversible);
  path.set_p_key(terms.p_key);
  path.set_sl(terms.sl);
  path.set_mtu(std::min(route->capacity.mtu, terms.mtu_limit.value_or(route->capacity.mtu)));
  path.set_rate(understood_rate(rate, source.port, destination.port));
  path.set_lifetime(terms.packet_life);
  echo_choices(query_, path);
  // It makes Linux send a GRH, by which the adapter finds the virtual port.
  if (from.port.guest || to.port.guest)
    path.set_hop_limit(viewer_.view->options().virtual_hop_limit);
  if (!negotiate(query_, path)) return std::nullopt;
  const Rate newest = viewer_.view->options().newest_rate();
  if (path.rate() > newest) path.set_rate(wire::rate_at_most(mbps_of(path.rate()), newest));
  return path;
}

void PathFinder::append_paths(const Terminal& from, const Terminal& to, std::size_t most,
                              RecordBytes& records) const {
  const auto terms = terms_between(from.port, to.port);
  if (!terms) return;
  const auto offer = [&](unsigned source, unsigned destination, std::uint8_t preference) {
    if (query_.has(PathFields::preference) && query_.record.preference() != preference) return;
    auto found = make(from, to, end_at(from, source), end_at(to, destination), *terms);
    if (!found) return;
    found->set_preference(preference);
    append(records, *found);
    --most;
  };
  for (unsigned i = 0; most > 0 && i < std::min(from.lid_count, to.lid_count); ++i) offer(i, i, 0);
  for (unsigned i = 0; most > 0 && i < from.lid_count; ++i) {
    for (unsigned j = 0; most > 0 && j < to.lid_count; ++j) {
      if (i != j) offer(i, j, kLeastPreferred);
    }
  }
}

std::optional<PathRecord> PathFinder::path(const Terminal& from, const Terminal& to,
                                           unsigned offset) const {
  const auto terms = terms_between(from.port, to.port);
  if (!terms) return std::nullopt;
  return make(from, to, end_at(from, offset % from.lid_count), end_at(to, offset % to.lid_count),
              *terms);
}

}  // namespace weft::sa
