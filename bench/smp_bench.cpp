// smp_bench ibsim0|weftsim0 IN_FLIGHT: how many SMPs a second a simulator carries, when a host asks
// the switch on its port 1 who it is.

#include <chrono>
#include <cstdio>

#include "plain_port.hpp"
#include "weft/base/text.hpp"
#include "weft/base/time.hpp"
#include "weft/wire/node_info.hpp"

int main(int argc, char** argv) {
  using namespace weft;
  constexpr std::uint32_t kQueries = 200'000;

  bench::PlainPort port(argc == 3 ? argv[1] : "", wire::MgmtClass::directed_smp,
                        wire::kSmpClassVersion);
  const std::uint64_t in_flight = argc == 3 ? parse_number(argv[2]).value_or(0) : 0;
  if (!port.is_open() || in_flight == 0) {
    std::fputs("Run under a simulator: smp_bench ibsim0|weftsim0 IN_FLIGHT\n", stderr);
    return 2;
  }

  const wire::DirectedPath neighbour = wire::DirectedPath().then(1);
  const auto start = std::chrono::steady_clock::now();
  std::uint32_t sent = 0;
  for (std::uint32_t answered = 0; answered < kQueries; ++answered) {
    bool is_fine = true;
    while (is_fine && sent < kQueries && sent - answered < in_flight) {
      is_fine = port.get(neighbour, wire::NodeInfo::kId, ++sent);
    }
    if (!is_fine || !port.receive_good_smp()) {
      std::fprintf(stderr, "A query failed after %u answers.\n", answered);
      return 1;
    }
  }
  std::printf("%.0f\n", kQueries / seconds(std::chrono::steady_clock::now() - start));
}
