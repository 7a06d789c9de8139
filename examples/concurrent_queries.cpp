// Gets every node from the SA, then asks all of them about all their ports at once.
// The client keeps as many requests in flight as the fabric can bear.

#include "example.hpp"

using namespace weft;

int main() {
  host::EventLoop loop;
  const auto port = or_exit(host::UmadPort::open(loop));
  const auto smps = or_exit(mad::SmpClient::open(*port, loop));
  const auto sa = or_exit(mad::SaClient::open(*port, loop));

  const auto records = or_exit(mad::wait_for<std::vector<wire::NodeRecord>>(
      loop, [&](const auto& done) { sa->get_table(wire::Query<wire::NodeRecord>(), done); }));

  std::size_t active = 0;
  std::size_t failed = 0;
  const auto count = [&](const mad::Reply<wire::PortInfo>& info) {
    if (!info) ++failed;
    if (info && info->state() == wire::PortState::active) ++active;
  };
  for (const wire::NodeRecord& record : records) {
    // A switch has one record for all its ports; other nodes have one for each.
    const wire::NodeInfo node = record.node_info();
    const bool is_switch = node.node_type() == wire::NodeType::switch_node;
    const unsigned first = is_switch ? 1 : node.local_port();
    const unsigned last = is_switch ? node.port_count() : first;
    for (unsigned number = first; number <= last; ++number) {
      smps->get<wire::PortInfo>(record.lid(), number, count);
    }
  }
  const std::size_t asked = smps->pending();
  loop.run_until([&] { return smps->pending() == 0; });

  std::cout << asked << " ports asked, " << active << " active, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}
