#include "weft/app/query/query.hpp"

#include <algorithm>

#include "weft/app/query/output.hpp"
#include "weft/app/query/plan.hpp"
#include "weft/base/text.hpp"
#include "weft/mad/blocking.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/performance.hpp"

namespace weft::app {
namespace {

/// An error means that the port could not be used; a failure, that the fabric did not answer.
using Fetched = Result<mad::Reply<mad::SaRecords>>;

constexpr Duration kPerformanceTimeout = std::chrono::milliseconds(500);
constexpr Duration kLongestSaQuery = std::chrono::seconds(20);
/// Leaves room for an attempt as long as the kernel allows.
constexpr Duration kLongestSaTable = std::chrono::seconds(60);

mad::SaRecords one_record(wire::ByteSpan bytes) {
  return {{bytes.begin(), bytes.end()}, bytes.size()};
}

Fetched fetch_from_node(Connection& connection, const QueryPlan& plan) {
  mad::SmpOptions options;
  options.timeout = plan.timeout.value_or(options.timeout);
  const auto smps = mad::SmpClient::open(connection.port(), connection.scheduler(), options);
  if (!smps) return fail(smps);
  const auto target =
      plan.lid ? mad::SmpTarget(*plan.lid, plan.key) : mad::SmpTarget(plan.path, plan.key);
  return mad::wait_for<mad::SaRecords>(connection, [&](const auto& done) {
    (*smps)->submit(target, plan.method, plan.asked->id, plan.modifier, {},
                    [done](const mad::Reply<wire::ByteSpan>& data) { done(data.map(one_record)); });
  });
}

Fetched fetch_counters(Connection& connection, const QueryPlan& plan) {
  const auto client =
      mad::Client::open(connection.port(), connection.scheduler(),
                        {.mgmt_class = wire::MgmtClass::performance,
                         .patience = {.timeout = plan.timeout.value_or(kPerformanceTimeout)}});
  if (!client) return fail(client);
  mad::Message request =
      mad::make_request({.remote_lid = *plan.lid}, plan.method, plan.asked->id, plan.modifier);
  request.data = plan.data;
  return mad::call(connection, **client, std::move(request))
      .and_then([&](const mad::Message& response) -> mad::Reply<mad::SaRecords> {
        const wire::MadHeader& header = response.header;
        if (header.status() != wire::Status::ok) {
          return mad::refused(header.status(), header.mgmt_class());
        }
        if (header.attribute_id() != plan.asked->id || response.data.size() < plan.asked->size) {
          return mad::failed(mad::Failure::Kind::malformed, "not the attribute asked for");
        }
        return one_record(response.data);
      });
}

/// Without the counters that the device lacks, whose bytes may hold anything.
wire::AttributeType with_known_counters(Connection& connection, QueryPlan plan) {
  using Fields = wire::PortCountersExtended::Fields;
  namespace bit = wire::performance_capability;
  wire::AttributeType type = *plan.answer;
  if (type.mgmt_class != wire::MgmtClass::performance || type.id != wire::PortCountersExtended::kId)
    return type;
  plan.asked = wire::find_attribute(type.mgmt_class, wire::ClassPortInfo::kId);
  plan.data.assign(plan.asked->size, 0);
  const Fetched fetched = fetch_counters(connection, plan);
  const auto info = fetched && *fetched ? wire::decode<wire::ClassPortInfo>((**fetched)[0])
                                        : wire::ClassPortInfo();
  if ((info.capability_mask2() & bit::kExtendedErrorCounters) != 0) return type;
  const wire::Field first_lacking = (info.capability_mask() & bit::kExtendedCounters) != 0
                                        ? Fields::symbol_errors
                                        : Fields::unicast_transmit_packets;
  type.fields = {type.fields.begin(),
                 std::ranges::find(type.fields, first_lacking.name, &wire::Field::name)};
  return type;
}

Fetched fetch_from_sa(Connection& connection, const QueryPlan& plan, bool library_rmpp) {
  const Duration longest = wire::asks_for_table(plan.method) ? kLongestSaTable : kLongestSaQuery;
  const auto sa = mad::SaClient::open(
      connection.port(), connection.scheduler(),
      {.sm_key = plan.key,
       .segmentation = library_rmpp ? mad::Segmentation::library : mad::Segmentation::automatic,
       .timeout = plan.timeout,
       .give_up_after = plan.timeout ? *plan.timeout * 3 : longest});
  if (!sa) return fail(sa);
  return mad::wait_for<mad::SaRecords>(connection, [&](const auto& done) {
    (*sa)->submit(
        {plan.method, plan.asked->id, plan.modifier, plan.mask, plan.data, plan.answer->size},
        done);
  });
}

std::string describe_source(const QueryPlan& plan, const Connection& connection) {
  if (plan.asked->mgmt_class == wire::MgmtClass::sa) return "the SA";
  if (plan.lid) return fmt::format("LID {}", *plan.lid);
  return plan.path.hops() == 0 ? connection.port_name() : "path " + to_string(plan.path);
}

std::string_view advice_on(const QueryPlan& plan, const mad::Failure& failure,
                           const mad::PortStatus& port) {
  if (failure.kind == mad::Failure::Kind::timeout && plan.lid &&
      port.state != wire::PortState::active) {
    return "; the local port is not active, so only --path works until a subnet manager has run";
  }
  if (failure.status == wire::Status::invalid_value) {
    return plan.asked->mgmt_class == wire::MgmtClass::performance ? "; check port_select=N"
                                                                  : "; check --modifier";
  }
  return "";
}

Outcome list_attributes(const QueryOptions& options) {
  if (options.attribute.empty()) {
    print_attribute_list(fetchable_attributes(), options.json);
    return ExitStatus::fine;
  }
  const auto type = attribute_named(options.attribute, false);
  if (!type) return fail(type);
  print_field_list(**type, options.json);
  return ExitStatus::fine;
}

}  // namespace

Outcome run_query(const QueryOptions& options) {
  if (options.list) return list_attributes(options);
  const auto plan = plan_query(options);
  if (!plan) return fail(plan);
  const auto opened = Connection::open(options.connection, Pace::one_shot);
  if (!opened) return fail(opened);
  Connection& connection = **opened;

  const wire::MgmtClass mgmt_class = plan->asked->mgmt_class;
  const Fetched fetched =
      mgmt_class == wire::MgmtClass::sa ? fetch_from_sa(connection, *plan, options.library_rmpp)
      : mgmt_class == wire::MgmtClass::performance ? fetch_counters(connection, *plan)
                                                   : fetch_from_node(connection, *plan);
  if (!fetched) return fail(fetched);
  const mad::Reply<mad::SaRecords>& records = *fetched;
  if (!records) {
    fmt::print(stderr, "weft: {} from {}: {}{}\n", plan->answer->name,
               describe_source(*plan, connection), to_string(records.error()),
               advice_on(*plan, records.error(), connection.port().status()));
    return ExitStatus::fabric_fault;
  }
  print_records(with_known_counters(connection, *plan), *records,
                wire::asks_for_table(plan->method), plan->first_entry, options.json);
  return ExitStatus::fine;
}

}  // namespace weft::app
