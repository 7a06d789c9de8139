// Asks this node who it is, then the SA for the path to the subnet manager.

#include "example.hpp"

using namespace weft;

int main() {
  host::EventLoop loop;
  const auto port = or_exit(host::UmadPort::open(loop));
  const auto smps = or_exit(mad::SmpClient::open(*port, loop));
  const auto sa = or_exit(mad::SaClient::open(*port, loop));

  const auto description =
      or_exit(mad::wait_for<wire::NodeDescription>(loop, [&](const auto& done) {
        smps->get<wire::NodeDescription>(wire::DirectedPath(), 0, done);
      }));
  std::cout << "this is " << printable(description.text()) << '\n';

  const mad::PortStatus status = port->status();
  const auto query = wire::Query<wire::PathRecord>()
                         .with(wire::PathRecord::Fields::slid, status.lid)
                         .with(wire::PathRecord::Fields::dlid, status.sm_lid);
  const auto path = or_exit(
      mad::wait_for<wire::PathRecord>(loop, [&](const auto& done) { sa->get(query, done); }));
  std::cout << "the path to the manager runs at " << name_of(path.rate()) << '\n';
}
