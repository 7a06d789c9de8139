#include "weft/fabric/shapes.hpp"

#include <gmock/gmock.h>

#include <set>

#include "fabric/samples.hpp"
#include "weft/fabric/load.hpp"

namespace weft::fabric {
namespace {

/// Hosts, switches, cables between switches, and switches that the first can reach.
std::array<std::size_t, 4> size_of(const Topology& topology) {
  std::vector<NodeIndex> queue{topology.switches().front()};
  std::set<NodeIndex> reached{queue.front()};
  std::size_t ends = 0;
  for (std::size_t i = 0; i < queue.size(); ++i) {
    for (const Port& port : topology.ports(queue[i])) {
      if (!port.peer || !topology.node(port.peer.node).is_switch()) continue;
      ++ends;
      if (reached.insert(port.peer.node).second) queue.push_back(port.peer.node);
    }
  }
  const std::size_t switches = topology.switches().size();
  return {topology.endports().size() - switches, switches, ends / 2, reached.size()};
}

TEST(Shapes, HaveTheirTextbookSizes) {
  const std::vector<std::pair<const char*, std::array<std::size_t, 4>>> sizes{
      {"fat-tree:radix=36,leaves=36", {648, 54, 648, 54}},
      {"fat-tree:radix=36,leaves=6", {108, 9, 108, 9}},
      {"Fat-Tree: radix = 36, hosts=24", {864, 48, 432, 48}},
      {"fat-tree:radix=36,pods=6", {1944, 270, 3888, 270}},
      {"fat-tree:radix=36,pods=6,fail=10", {1944, 270, 3499, 270}},
      {"torus:dims=6x6x6,hosts=4", {864, 216, 648, 216}},
      {"torus:dims=6x6x6,hosts=4,fail=66.8%", {864, 216, 215, 216}},
      {"irregular", {1024, 128, 512, 128}},
      {"dragonfly", {1056, 264, 1452, 264}},
      {"dragonfly+:radix=32,groups=9", {2304, 288, 3456, 288}}};
  for (const auto& [shape, size] : sizes)
    EXPECT_EQ(size_of(load_fabric(shape).value()), size) << shape;
}

TEST(Shapes, EveryAcceptedSizeIsConnected) {
  for (const char* pattern :
       {"fat-tree:radix=A,leaves=B", "fat-tree:radix=A,pods=B", "fat-tree:radix=A,pods=3,leaves=B",
        "fat-tree:radix=A,pods=2,hosts=B", "torus:dims=AxB",
        "dragonfly:switches=A,global=2,groups=B", "dragonfly+:radix=A,groups=B"}) {
    int accepted = 0;
    for (int i = 0; i < 100; ++i) {
      const std::string shape = test::replaced(test::replaced(pattern, "A", std::to_string(i / 10)),
                                               "B", std::to_string(i % 10));
      const Result<Topology> topology = generate_fabric(shape);
      if (!topology) continue;
      ++accepted;
      EXPECT_EQ(size_of(*topology)[3], topology->switches().size()) << shape;
    }
    EXPECT_GT(accepted, 10) << pattern;
  }
}

TEST(Shapes, TheSeedChoosesTheFailedCables) {
  const auto text_of = [](const char* shape) {
    return test::as_text(generate_fabric(shape).value());
  };
  EXPECT_EQ(text_of("torus:fail=5"), text_of("torus:fail=5,seed=1"));
  EXPECT_NE(text_of("torus:fail=5"), text_of("torus:fail=5,seed=2"));
}

TEST(Shapes, SayWhatIsWrong) {
  const std::vector<std::pair<const char*, const char*>> mistakes{
      {"fattree:radix=8", "The shapes are fat-tree"},
      {"fat-tree:radx=8", "no parameter \"radx\""},
      {"fat-tree:radix", "expected key=value"},
      {"fat-tree:radix=8,radix=8", "given twice"},
      {"fat-tree:radix=-8", "radix must be a whole number from 2 to 254"},
      {"fat-tree:radix=8,pods=9", "pods must be"},
      {"fat-tree:radix=254,pods=254", "a subnet has only 49,151 LIDs"},
      {"torus:dims=256x256x256x256x256x256", "a subnet has only"},
      {"torus:dims=100x100,hosts=1", "limit of 8,192 switches"},
      {"torus:dims=4x", "dims must be like"},
      {"torus:hosts=254", "would need 260 ports"},
      {"torus:fail=nan", "fail must be a percentage"},
      {"torus:fail=90", "would split the fabric"},
      {"torus:rate=fast", "rate must be"},
      {"runs/12:00/a=b.net", "cannot read"}};
  for (const auto& [shape, message] : mistakes) {
    const Result<Topology> topology = load_fabric(shape);
    EXPECT_THAT(topology ? "" : topology.error().message, testing::HasSubstr(message)) << shape;
  }
}

}  // namespace
}  // namespace weft::fabric
