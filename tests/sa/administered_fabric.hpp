#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/managed_fabric.hpp"
#include "weft/mad/client.hpp"

namespace weft::test {

/// What a host got for a request.
template <class Record>
struct SaReply {
  std::optional<wire::Status> status;  // none if there was no answer
  std::vector<Record> records;

  bool ok() const { return status == wire::Status::ok; }
};

/// A managed fabric with its administrator, whose hosts ask through their kernels' RMPP.
struct AdministeredFabric : ManagedFabric {
  /// Two pods of two leaves, with two hosts each.
  explicit AdministeredFabric(const std::string& shape = "fat-tree:radix=4,pods=2",
                              const sim::NetworkOptions& options = {})
      : AdministeredFabric(fabric::load_fabric(shape).value(), options) {}

  explicit AdministeredFabric(fabric::Topology cabling, const sim::NetworkOptions& options = {})
      : ManagedFabric(std::move(cabling), options) {
    for (const fabric::PortRef port : topology.endports()) {
      (port.number == 0 ? switches : hosts).push_back(port);
    }
  }

  /// Starts the manager and the administrator, and lets them settle.
  void start() {
    host.start();

    settle();
  }

  sa::Administrator& administrator() const { return host.daemon->administration().administrator(); }

  /// For the next start, or as a reload that has yet to settle.
  void set_policy(const std::string& partitions, const std::string& qos = {}) {
    policy::Policy parsed = *policy_of(partitions, {.qos = !qos.empty()});
    std::vector<std::string> remarks;
    LineReader qos_lines("qos-policy.conf", qos);
    parsed.qos = policy::read_qos_rules(qos_lines, parsed.partitions, remarks).value();
    host.policy = std::make_shared<const policy::Policy>(std::move(parsed));
    if (!host.manager) return;
    host.reload();
    clock.run_until([&] { return host.manager->is_sweeping(); }, std::chrono::seconds(1));
  }

  /// Hosts 1 to 3 in partition 0x10 and hosts 4 to 6 in 0x20. Host 0 has the manager.
  std::string two_tenants() const {
    return fmt::format(
        "Default=0x7fff : ALL=limited, SELF=full;\n"
        "red=0x10, ipoib, defmember=full : {}, {}, {};\n"
        "blue=0x20, ipoib, defmember=full : {}, {}, {};\n",
        guid(hosts[1]), guid(hosts[2]), guid(hosts[3]), guid(hosts[4]), guid(hosts[5]),
        guid(hosts[6]));
  }

  Guid guid(fabric::PortRef port) const { return topology.port(port).guid; }
  Gid gid(fabric::PortRef port) const { return {kDefaultSubnetPrefix, guid(port)}; }
  Lid lid(fabric::PortRef port) const { return network.port_info(port).lid(); }

  mad::Client& client_at(fabric::PortRef port) {
    Asker& asker = askers[port];
    if (asker.client) return *asker.client;
    const mad::ClientOptions options{.mgmt_class = wire::MgmtClass::sa,
                                     .class_version = wire::kSaClassVersion,
                                     .methods = {wire::Method::report},
                                     .patience = {std::chrono::seconds(3), 0}};
    asker.port = network.open_port(port);
    asker.client = mad::Client::open(*asker.port, clock, options, [&asker](mad::Message&& report) {
                     asker.notices.push_back(report.data_as<wire::Notice>());
                     if (asker.acknowledges) std::ignore = asker.client->respond(report, {});
                   }).value();
    return *asker.client;
  }

  template <class Record>
  mad::Message request_for(wire::Method method, const wire::Query<Record>& query,
                           Secret key = {}) const {
    mad::Message request = mad::make_request({.remote_lid = lid(host.place)}, method, Record::kId);
    wire::SaHeader header;
    header.set_sm_key(key);
    header.set_component_mask(query.mask);
    request.set_class_header(header);
    request.set_data(query.record);
    return request;
  }

  template <class Record>
  SaReply<Record> exchange(fabric::PortRef from, mad::Message request) {
    SaReply<Record> reply;
    bool done = false;
    const auto on_response = [&](mad::Reply<mad::Message>&& response) {
      done = true;
      if (!response) return;
      reply.status = response->header.status();
      const std::size_t stride =
          response->class_header_as<wire::SaHeader>().attribute_offset() * std::size_t{8};
      const wire::ByteSpan data = response->data;
      const std::size_t count = stride == 0 ? 0 : response->rmpp ? data.size() / stride : 1;
      for (std::size_t i = 0; i < count; ++i) {
        reply.records.push_back(wire::decode<Record>(data.subspan(i * stride)));
      }
    };
    client_at(from).request(std::move(request), on_response).value();
    clock.run_until([&] { return done; }, std::chrono::minutes(1));
    return reply;
  }

  template <class Record>
  SaReply<Record> ask(fabric::PortRef from, wire::Method method, const wire::Query<Record>& query,
                      Secret key = {}) {
    return exchange<Record>(from, request_for(method, query, key));
  }

  /// Throws unless the table is given.
  template <class Record>
  std::vector<Record> table(fabric::PortRef from, const wire::Query<Record>& query = {},
                            Secret key = {}) {
    SaReply<Record> reply = ask(from, wire::Method::get_table, query, key);
    if (!reply.ok()) throw std::runtime_error(fmt::format("no table of {}", Record::kName));
    return std::move(reply.records);
  }

  struct Asker {
    std::unique_ptr<mad::Port> port;
    std::unique_ptr<mad::Client> client;
    std::vector<wire::Notice> notices;
    bool acknowledges = true;
  };

  std::vector<fabric::PortRef> hosts;
  std::vector<fabric::PortRef> switches;
  std::map<fabric::PortRef, Asker> askers;
};

}  // namespace weft::test
