// How many SMPs a simulator carries for a plain libibumad client. bench/sim_bench.sh runs this.
//
//   sim_smp_bench ibsim0|weftsim0 IN_FLIGHT

#include <infiniband/umad.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "weft/base/text.hpp"
#include "weft/base/time.hpp"
#include "weft/wire/node_info.hpp"
#include "weft/wire/smp.hpp"

namespace {

using namespace weft;

constexpr std::uint32_t kQueries = 200'000;
constexpr int kTimeoutMs = 2000;

struct Buffer {
  alignas(8) std::array<std::uint8_t, 64> header{};
  wire::Smp smp;
};

/// Asks the neighbouring switch who it is.
bool send_query(int port, int agent, std::uint32_t transaction) {
  Buffer buffer;
  wire::Smp smp;
  smp.set_base_version(wire::kBaseVersion);
  smp.set_class_version(wire::kSmpClassVersion);
  smp.set_method(wire::Method::get);
  smp.set_transaction_id(transaction);
  smp.set_attribute_id(wire::NodeInfo::kId);
  smp.direct_along(wire::DirectedPath().then(1));
  std::memcpy(umad_get_mad(&buffer), smp.bytes.data(), wire::kMadSize);
  umad_set_addr(&buffer, kPermissiveLid.value, 0, 0, 0);
  return umad_send(port, agent, &buffer, wire::kMadSize, kTimeoutMs, 0) == 0;
}

bool receive_answer(int port) {
  Buffer buffer;
  int length = wire::kMadSize;
  if (umad_recv(port, &buffer, &length, kTimeoutMs) < 0 || umad_status(&buffer) != 0) return false;
  const auto smp =
      wire::decode<wire::Smp>({static_cast<std::uint8_t*>(umad_get_mad(&buffer)), wire::kMadSize});
  return smp.smp_status() == wire::Status::ok &&
         wire::decode<wire::NodeInfo>(smp.data()).node_type() == wire::NodeType::switch_node;
}

}  // namespace

int main(int argc, char** argv) {
  // Naming a simulator's device keeps this off real hardware.
  const std::string_view device = argc == 3 ? argv[1] : "";
  const std::uint64_t in_flight = argc == 3 ? parse_number(argv[2]).value_or(0) : 0;
  const int port = device == "ibsim0" || device == "weftsim0" ? umad_open_port(argv[1], 1) : -1;
  const int agent = port < 0 ? -1 : umad_register(port, 0x81, 1, 0, nullptr);
  if (agent < 0 || in_flight == 0) {
    std::fputs("Run under a simulator: sim_smp_bench ibsim0|weftsim0 IN_FLIGHT\n", stderr);
    return 2;
  }

  const auto start = std::chrono::steady_clock::now();
  std::uint32_t sent = 0;
  for (std::uint32_t answered = 0; answered < kQueries; ++answered) {
    bool is_fine = true;
    while (is_fine && sent < kQueries && sent - answered < in_flight) {
      is_fine = send_query(port, agent, ++sent);
    }
    if (!is_fine || !receive_answer(port)) {
      std::fprintf(stderr, "A query failed after %u answers.\n", answered);
      return 1;
    }
  }
  std::printf("%.0f\n", kQueries / seconds(std::chrono::steady_clock::now() - start));
  umad_close_port(port);
}
