#include "weft/mad/sa_client.hpp"

#include "weft/base/text.hpp"
#include "weft/mad/sa_session.hpp"

namespace weft::mad {

Result<std::unique_ptr<SaClient>> SaClient::open(Port& port, Scheduler& scheduler,
                                                 SaOptions options) {
  auto session = std::make_shared<SaSession>(port, scheduler, std::move(options));
  if (const auto opened = session->open(); !opened) return fail(opened);
  return std::unique_ptr<SaClient>(new SaClient(std::move(session)));
}

SaClient::SaClient(std::shared_ptr<SaSession> session) : session_(std::move(session)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only for lack of memory, or from a callback
SaClient::~SaClient() { close(); }

Ticket SaClient::get_multi(wire::Query<wire::MultiPathRecord> query, std::span<const Gid> sources,
                           std::span<const Gid> destinations,
                           Callback<std::vector<wire::PathRecord>> callback) {
  if (sources.size() > UINT8_MAX || destinations.size() > UINT8_MAX) {
    return session_->reject("more than 255 sources or destinations", table(std::move(callback)));
  }
  query.with(wire::MultiPathRecord::Fields::sgid_count, sources.size())
      .with(wire::MultiPathRecord::Fields::dgid_count, destinations.size());
  SaRequest request = request_for(wire::Method::get_multi, query);
  request.record_size = wire::PathRecord::kSize;
  for (const std::span<const Gid> gids : {sources, destinations}) {
    for (const Gid& gid : gids) {
      const std::size_t end = request.data.size();
      request.data.resize(end + 16);
      wire::write_field(&request.data[end], 0, 128, gid);
    }
  }
  return submit(std::move(request), table(std::move(callback)));
}

Ticket SaClient::get_trace(const wire::Query<wire::PathRecord>& path,
                           Callback<std::vector<wire::TraceRecord>> callback) {
  SaRequest request = request_for(wire::Method::get_trace_table, path);
  request.record_size = wire::TraceRecord::kSize;
  return submit(std::move(request), table(std::move(callback)));
}

Ticket SaClient::submit(SaRequest request, Callback<SaRecords> callback) {
  return session_->submit(std::move(request), std::move(callback));
}

bool SaClient::cancel(Ticket ticket) { return session_->cancel(ticket); }

void SaClient::close() { session_->close(); }

const ClientCounters& SaClient::counters() const { return session_->counters(); }

wire::Query<wire::PathRecord> paths_from(const Gid& source, const PathWishes& wishes) {
  using Fields = wire::PathRecord::Fields;
  wire::Query<wire::PathRecord> query;
  query.with(Fields::sgid, source).with(Fields::path_count, std::min<unsigned>(wishes.count, 127));
  if (wishes.p_key) query.with(Fields::p_key, *wishes.p_key);
  if (wishes.reversible) query.with(Fields::reversible, true);
  // There is no "at least", and no code below that of 256 bytes.
  if (wishes.least_mtu > wire::Mtu::bytes_256) {
    query.with(Fields::mtu_selector, wire::Selector::greater_than)
        .with(Fields::mtu, static_cast<wire::Mtu>(static_cast<int>(*wishes.least_mtu) - 1));
  }
  return query;
}

wire::Query<wire::PathRecord> paths_between(const Gid& source, const Gid& destination,
                                            const PathWishes& wishes) {
  return paths_from(source, wishes).with(wire::PathRecord::Fields::dgid, destination);
}

wire::Query<wire::ServiceRecord> services_named(std::string_view name) {
  return wire::Query<wire::ServiceRecord>().with(wire::ServiceRecord::Fields::name, name);
}

wire::Query<wire::ServiceRecord> services_with_id(std::uint64_t service_id) {
  return wire::Query<wire::ServiceRecord>().with(wire::ServiceRecord::Fields::service_id,
                                                 service_id);
}

wire::Query<wire::ServiceRecord> service_identity(const wire::ServiceRecord& service) {
  using Fields = wire::ServiceRecord::Fields;
  return services_with_id(service.service_id())
      .with(Fields::gid, service.gid())
      .with(Fields::p_key, service.p_key())
      .with(Fields::key, service.key());
}

wire::Query<wire::ServiceRecord> service_offer(const wire::ServiceRecord& service) {
  wire::Query<wire::ServiceRecord> query{.record = service};
  for (const wire::Field& field : wire::ServiceRecord::kFields) query.mask |= field.mask;
  if (service.lease_seconds() == 0) {
    query.record.set_lease_seconds(wire::ServiceRecord::kEndlessLease);
  }
  return query;
}

wire::Query<wire::McMemberRecord> membership(const Gid& group, const Gid& port,
                                             std::uint8_t join_state) {
  using Fields = wire::McMemberRecord::Fields;
  return wire::Query<wire::McMemberRecord>()
      .with(Fields::mgid, group)
      .with(Fields::port_gid, port)
      .with(Fields::join_state, join_state);
}

wire::Query<wire::McMemberRecord> new_group(const Gid& group, const Gid& port, PKey p_key,
                                            std::uint32_t q_key, std::uint8_t sl) {
  using Fields = wire::McMemberRecord::Fields;
  return membership(group, port)
      .with(Fields::p_key, p_key)
      .with(Fields::q_key, q_key)
      .with(Fields::sl, sl)
      .with(Fields::flow_label, 0)
      .with(Fields::traffic_class, 0);
}

}  // namespace weft::mad
