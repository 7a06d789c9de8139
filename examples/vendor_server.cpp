// Serves a vendor class until interrupted: it returns the data of each request, reversed.

#include <algorithm>
#include <csignal>

#include "example.hpp"

using namespace weft;

int main() {
  host::EventLoop loop;
  const auto port = or_exit(host::UmadPort::open(loop));

  std::unique_ptr<mad::Client> server;
  const auto serve = [&](mad::Message&& request) {
    std::ranges::reverse(request.data);
    const auto sent = request.header.attribute_id() == kReverseAttribute
                          ? server->respond(request, wire::Status::ok, request.data)
                          : server->respond(request, wire::Status::unsupported_attribute);
    if (!sent) std::cerr << sent.error().message << '\n';
  };
  server = or_exit(mad::Client::open(*port, loop, kVendorClass, serve));

  for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&] { loop.stop(); });
  std::cout << "serving at LID " << port->status().lid.value << '\n' << std::flush;
  loop.run();
}
