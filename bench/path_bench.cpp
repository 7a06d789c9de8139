// path_bench FABRIC QUERIES IN_FLIGHT: asks whichever manager runs on weft's simulator for paths,
// and checks each answer. FABRIC is a file with the LIDs that the manager gave.

#include <chrono>
#include <cstdio>

#include "path_query.hpp"
#include "plain_port.hpp"
#include "weft/base/text.hpp"
#include "weft/base/time.hpp"
#include "weft/fabric/load.hpp"

int main(int argc, char** argv) {
  using namespace weft;

  bench::PlainPort port("weftsim0", wire::MgmtClass::sa, wire::kSaClassVersion);
  const std::size_t count = argc == 4 ? parse_number(argv[2]).value_or(0) : 0;
  const std::size_t in_flight = argc == 4 ? parse_number(argv[3]).value_or(0) : 0;
  if (!port.is_open() || count == 0 || in_flight == 0) {
    std::fputs("Run under weft sim exec: path_bench FABRIC QUERIES IN_FLIGHT\n", stderr);
    return 2;
  }
  const auto topology = fabric::load_fabric(argv[1]);
  if (!topology) {
    std::fprintf(stderr, "%s\n", topology.error().message.c_str());
    return 2;
  }

  bench::PathQueries queries(*topology, count);
  const auto start = std::chrono::steady_clock::now();
  std::size_t sent = 0;
  for (std::size_t answered = 0; answered < count; ++answered) {
    while (sent < count && sent - answered < in_flight && port.send_to_sa(queries.request(sent))) {
      ++sent;
    }
    const auto response = port.receive();
    if (!response || queries.answered_by(*response) == nullptr) {
      std::fprintf(stderr, "A wrong answer, or none, after %zu right ones.\n", answered);
      return 1;
    }
  }
  std::printf("%.0f\n", count / seconds(std::chrono::steady_clock::now() - start));
}
