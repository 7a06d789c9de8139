#include "weft/sa/paths/records.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "weft/sa/core/selectors.hpp"

namespace weft::sa {
namespace {

using wire::MultiPathRecord;
using wire::PathRecord;

constexpr std::size_t kPathsPerStep = 64;
constexpr std::size_t kMostMultiPaths = 127;
constexpr std::size_t kMostMultiPathTrials = 4096;

/// What a query says about one end: nothing, a terminal, or something that has no paths.
struct Side {
  std::optional<Terminal> terminal;
  bool is_unknown = false;
  bool is_contradictory = false;
};

Side resolve(const Viewer& viewer, std::optional<Gid> gid, std::optional<Lid> lid) {
  if (!gid && !lid) return {};
  const SubnetView& view = *viewer.view;
  const Party port = gid ? viewer.find_party(*gid) : viewer.find_party(*lid);
  if (!port) return {.is_unknown = true};
  Terminal terminal = Terminal::whole(view, port);
  if (gid) terminal.gid = *gid;
  if (!lid) return {std::move(terminal)};
  if (static_cast<unsigned>(lid->value - terminal.first_lid.value) >= terminal.lid_count)
    return viewer.find_party(*lid) ? Side{.is_contradictory = true} : Side{.is_unknown = true};
  return {Terminal{port, terminal.gid, *lid, 1}};
}

template <class T>
std::optional<T> given(const PathQuery& query, const wire::TypedField<PathRecord, T>& field) {
  if (!query.has(field)) return std::nullopt;
  return wire::read_field<T>(query.record.bytes.data(), field.offset, field.width);
}

/// How many ports' paths make one step of a table.
std::size_t ports_per_step(const SubnetView& view) {
  return std::max<std::size_t>(1, kPathsPerStep >> (2U * view.largest_lmc()));
}

/// The paths between one terminal and every port.
Answer fan_table(PathFinder finder, const Terminal& hub, bool hub_is_source, std::size_t most) {
  const SubnetView& subnet = *finder.viewer().view;
  const std::size_t chunk = ports_per_step(subnet);
  const std::size_t steps = steps_for(subnet.endports().size(), chunk);
  const auto adapters = subnet.virtual_ports().all();
  auto step = [=, finder = std::move(finder)](std::size_t index, RecordBytes& records) {
    const SubnetView& view = *finder.viewer().view;
    const auto add = [&](const Party& port) {
      const Terminal other = Terminal::whole(view, port);
      finder.append_paths(hub_is_source ? hub : other, hub_is_source ? other : hub, most, records);
    };
    if (index >= steps) return finder.viewer().for_each_guest(*(*adapters)[index - steps], add);
    for (const PortRef port : chunk_of(view.endports(), index, chunk)) {
      if (finder.viewer().may_see(port)) add(port);
    }
  };
  return Answer::table<PathRecord>(steps + adapters->size(), std::move(step));
}

Answer all_pairs_table(PathFinder finder, std::size_t most) {
  const SubnetView& subnet = *finder.viewer().view;
  std::vector<Party> ports;
  std::ranges::copy_if(subnet.endports(), std::back_inserter(ports),
                       [&](PortRef port) { return finder.viewer().may_see(port); });
  for (const auto& adapter : *subnet.virtual_ports().all())
    finder.viewer().for_each_guest(*adapter, [&](const Party& guest) { ports.push_back(guest); });
  const std::size_t chunk = ports_per_step(subnet);
  const std::size_t per_source = steps_for(ports.size(), chunk);
  const std::size_t steps = ports.size() * per_source;
  auto step = [=, ports = std::move(ports), finder = std::move(finder)](std::size_t index,
                                                                        RecordBytes& records) {
    const SubnetView& view = *finder.viewer().view;
    const Terminal source = Terminal::whole(view, ports[index / per_source]);
    for (const Party& port : chunk_of(ports, index % per_source, chunk)) {
      finder.append_paths(source, Terminal::whole(view, port), most, records);
    }
  };
  return Answer::table<PathRecord>(steps, std::move(step));
}

PathRecord path_to_group(const wire::McMemberRecord& group) {
  auto path = exact_record<PathRecord>();
  path.set_dgid(group.mgid());
  path.set_dlid(group.mlid());
  path.set_flow_label(group.flow_label());
  path.set_hop_limit(group.hop_limit());
  path.set_traffic_class(group.traffic_class());
  path.set_p_key(group.p_key());
  path.set_sl(group.sl());
  path.set_mtu(group.mtu());
  path.set_rate(group.rate());
  path.set_lifetime(group.lifetime());
  return path;
}

/// The same conditions, as a query for paths.
PathQuery conditions_of(const wire::Query<MultiPathRecord>& multi) {
  PathQuery query;
  for (const wire::Field& from : MultiPathRecord::kFields) {
    const auto* to = std::ranges::find(PathRecord::kFields, from.name, &wire::Field::name);
    if (to == PathRecord::kFields.end() || !multi.has(from)) continue;
    wire::write_bits(query.record.bytes.data(), to->offset, to->width,
                     wire::read_bits(multi.record.bytes.data(), from.offset, from.width));
    query.mask |= to->mask;
  }
  query.record.set_service_id(std::uint64_t{multi.record.service_id_high()} << 56U |
                              multi.record.service_id_low());
  if (multi.has(MultiPathRecord::Fields::service_id_high)) query.mask |= wire::component(0);
  if (multi.has(MultiPathRecord::Fields::service_id_low)) query.mask |= wire::component(1);
  return query;
}

/// Takes the pairs of ports diagonally, and every pair once before any pair's next LIDs, so that
/// the first paths have as little in common as they can.
Answer choose_multipaths(const PathFinder& finder, std::span<const Terminal> sources,
                         std::span<const Terminal> destinations, std::size_t most) {
  Answer answer = Answer::none<PathRecord>();
  const std::size_t pairs = sources.size() * destinations.size();
  const std::size_t lids = std::size_t{1} << finder.viewer().view->largest_lmc();
  const std::size_t trials = std::min(pairs * lids, kMostMultiPathTrials);
  for (std::size_t trial = 0; trial < trials && most > 0; ++trial) {
    const std::size_t source = trial % sources.size();
    const std::size_t shift = trial % pairs / sources.size();
    const auto offset = static_cast<unsigned>(trial / pairs);
    const Terminal& from = sources[source];
    const Terminal& to = destinations[(source + shift) % destinations.size()];
    if (offset >= std::max(from.lid_count, to.lid_count)) continue;
    if (const auto path = finder.path(from, to, offset)) {
      answer.add(*path);
      --most;
    }
  }
  return answer;
}

Answer answer_unicast(const Request& request, const PathQuery& query, PathFinder finder) {
  using Fields = PathRecord::Fields;
  const Side from =
      resolve(finder.viewer(), given(query, Fields::sgid), given(query, Fields::slid));
  const Side to = resolve(finder.viewer(), given(query, Fields::dgid), given(query, Fields::dlid));
  Answer answer = Answer::none<PathRecord>();
  if (from.is_unknown || to.is_unknown) return answer;
  if (from.is_contradictory || to.is_contradictory) {
    return Answer::refuse(wire::sa_status::kInvalidRequest);
  }
  std::size_t most = std::numeric_limits<std::size_t>::max();
  if (query.has(Fields::path_count)) most = query.record.path_count();
  if (request.method() == wire::Method::get) most = 1;

  if (from.terminal && to.terminal) {
    finder.append_paths(*from.terminal, *to.terminal, most, answer.records);
    return answer;
  }
  if (from.terminal) return fan_table(std::move(finder), *from.terminal, true, most);
  if (to.terminal) return fan_table(std::move(finder), *to.terminal, false, most);
  return all_pairs_table(std::move(finder), most);
}

Answer answer_multicast(const Request& request, const PathQuery& query) {
  using Fields = PathRecord::Fields;
  const Viewer viewer = request.viewer();
  Answer answer = Answer::none<PathRecord>();
  if (request.multicast == nullptr) return answer;
  const auto group = query.has(Fields::dgid) ? request.multicast->find_group(query.record.dgid())
                                             : request.multicast->find_group(query.record.dlid());
  const Side from = resolve(viewer, given(query, Fields::sgid), given(query, Fields::slid));
  if (!group || !viewer.is_in(group->p_key()) || from.is_unknown) return answer;
  if (from.is_contradictory) return Answer::refuse(wire::sa_status::kInvalidRequest);
  const Terminal source = from.terminal.value_or(Terminal::whole(*viewer.view, viewer.port));
  if (!viewer.view->policy().p_key_in(source.port, group->p_key())) return answer;

  PathRecord path = path_to_group(*group);
  path.set_sgid(source.gid);
  path.set_slid(source.first_lid);
  if (query.has(Fields::service_id)) path.set_service_id(query.record.service_id());
  if (query.has(Fields::qos_class)) path.set_qos_class(query.record.qos_class());
  // A group has no way back to ask about.
  const PathQuery conditions{query.record, query.mask & ~Fields::reversible.mask};
  if (wire::RecordMatcher(conditions).matches(path.bytes)) answer.add(path);
  return answer;
}

}  // namespace

PathRecords::PathRecords(Dispatcher& dispatcher) {
  dispatcher.serve_queries(PathRecord::kId, std::bind_front(&PathRecords::answer_path, this));
  dispatcher.serve(MultiPathRecord::kId, {wire::Method::get_multi},
                   std::bind_front(&PathRecords::answer_multipath, this));
}

Answer PathRecords::answer_path(const Request& request) {
  const PathQuery query = request.query<PathRecord>();
  if (const wire::Status status = check_path_query(query); status != wire::Status::ok) {
    return Answer::refuse(status);
  }
  const bool to_group = query.has(PathRecord::Fields::dgid) ? names_group(query.record.dgid())
                                                            : query.has(PathRecord::Fields::dlid) &&
                                                                  is_multicast(query.record.dlid());
  if (to_group) return answer_multicast(request, query);
  return answer_unicast(request, query, finder_for(request, query));
}

PathFinder PathRecords::finder_for(const Request& request, const PathQuery& query) {
  if (!gauge_) gauge_ = std::make_shared<const RouteGauge>(*request.view);
  return {request.viewer(), gauge_, query};
}

Answer PathRecords::answer_multipath(const Request& request) {
  using Fields = MultiPathRecord::Fields;
  constexpr std::size_t kGidSize = 16;
  const auto multi = request.query<MultiPathRecord>();
  if (!multi.has(Fields::sgid_count) || !multi.has(Fields::dgid_count)) {
    return Answer::refuse(wire::sa_status::kInsufficientComponents);
  }
  const PathQuery query = conditions_of(multi);
  if (const wire::Status status = check_path_query(query); status != wire::Status::ok) {
    return Answer::refuse(status);
  }
  const std::size_t sources = multi.record.sgid_count();
  const std::size_t count = sources + multi.record.dgid_count();
  const wire::ByteSpan data = request.message.data;
  if (sources == 0 || sources == count || data.size() < MultiPathRecord::kSize + count * kGidSize) {
    return Answer::refuse(wire::sa_status::kInvalidRequest);
  }
  if (sources * (count - sources) > kMostMultiPathTrials) {
    return Answer::refuse(wire::sa_status::kNoResources);
  }
  const PathFinder finder = finder_for(request, query);
  std::vector<Terminal> terminals;
  for (std::size_t i = 0; i < count; ++i) {
    const Gid gid = wire::read_field<Gid>(&data[MultiPathRecord::kSize + i * kGidSize], 0, 128);
    const Side side = resolve(finder.viewer(), gid, std::nullopt);
    if (!side.terminal) return Answer::refuse(wire::sa_status::kInvalidGid);
    terminals.push_back(*side.terminal);
  }
  return choose_multipaths(
      finder, std::span(terminals).first(sources), std::span(terminals).subspan(sources),
      multi.has(Fields::path_count) ? multi.record.path_count() : kMostMultiPaths);
}

}  // namespace weft::sa
