// delay_bench SMInfo|NodeInfo [PORT]: asks the manager's port for that attribute every 10 ms, until
// it is killed. It runs on weft's simulator, on another host of the switch whose port PORT, or else
// 1, has the manager.

#include <chrono>
#include <cstdio>
#include <string_view>
#include <thread>

#include "plain_port.hpp"
#include "weft/base/text.hpp"
#include "weft/base/time.hpp"
#include "weft/wire/node_info.hpp"
#include "weft/wire/sm_info.hpp"

int main(int argc, char** argv) {
  using namespace weft;
  constexpr auto kPause = std::chrono::milliseconds(10);

  const std::string_view name = argc >= 2 ? argv[1] : "";
  bench::PlainPort port("weftsim0", wire::MgmtClass::directed_smp, wire::kSmpClassVersion);
  if (!port.is_open() || (name != "SMInfo" && name != "NodeInfo")) {
    std::fputs("Run under weft sim exec: delay_bench SMInfo|NodeInfo [PORT]\n", stderr);
    return 2;
  }

  const wire::AttributeId attribute = name == "SMInfo" ? wire::SmInfo::kId : wire::NodeInfo::kId;
  const wire::DirectedPath manager =
      wire::DirectedPath().then(1).then(argc > 2 ? parse_number(argv[2]).value_or(1) : 1);
  std::uint32_t transaction = 0;
  const auto ask = [&] {
    return port.get(manager, attribute, ++transaction) && port.receive_good_smp();
  };

  // Nobody answers until the manager has started.
  port.timeout_ms = 100;
  while (!ask()) std::this_thread::sleep_for(kPause);
  port.timeout_ms = 10'000;
  for (;; std::this_thread::sleep_for(kPause)) {
    const auto asked = std::chrono::system_clock::now();
    const bool is_answered = ask();
    std::printf(R"({"asked": %.6f, "delay_s": %.6f, "answered": %s})"
                "\n",
                seconds(asked.time_since_epoch()),
                seconds(std::chrono::system_clock::now() - asked), is_answered ? "true" : "false");
    std::fflush(stdout);
  }
}
