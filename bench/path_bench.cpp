// path_bench FABRIC QUERIES: asks whichever manager runs on ibsim for paths, eight at a time, and
// checks each answer. FABRIC is a file with the LIDs that the manager gave.

#include <chrono>
#include <cstdio>

#include "path_query.hpp"
#include "plain_port.hpp"
#include "weft/base/text.hpp"
#include "weft/base/time.hpp"
#include "weft/fabric/load.hpp"

int main(int argc, char** argv) {
  using namespace weft;
  constexpr std::size_t kInFlight = 8;

  bench::PlainPort port("ibsim0", wire::MgmtClass::sa, wire::kSaClassVersion);
  const std::size_t count = argc == 3 ? parse_number(argv[2]).value_or(0) : 0;
  if (!port.is_open() || count == 0) {
    std::fputs("Run under ibsim-run: path_bench FABRIC QUERIES\n", stderr);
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
    while (sent < count && sent - answered < kInFlight && port.send_to_sa(queries.request(sent))) {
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
