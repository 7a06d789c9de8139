// Sends 1 MB to vendor_server, and checks the 1 MB that comes back.

#include <algorithm>
#include <numeric>

#include "example.hpp"

using namespace weft;

int main(int argc, char** argv) {
  const std::uint64_t lid = argc == 2 ? parse_number(argv[1]).value_or(0) : 0;
  if (lid == 0 || lid > kLastUnicastLid.value) {
    std::cerr << "usage: vendor_client LID\n";
    return 2;
  }
  host::EventLoop loop;
  const auto port = or_exit(host::UmadPort::open(loop));
  const auto client = or_exit(mad::Client::open(*port, loop, kVendorClass));

  mad::Message request =
      mad::make_request({.remote_lid = Lid(lid)}, wire::Method::get, kReverseAttribute);
  request.data.resize(1'000'000);
  std::iota(request.data.begin(), request.data.end(), 0);

  mad::Message response = or_exit(mad::call(loop, *client, request));
  if (response.header.status() != wire::Status::ok) {
    std::cerr << describe(response.header.status(), kVendorClass.mgmt_class) << '\n';
    return 1;
  }
  std::ranges::reverse(response.data);
  const bool intact = response.data == request.data;
  std::cout << response.data.size() << " bytes came back " << (intact ? "intact\n" : "changed\n");
  return intact ? 0 : 1;
}
