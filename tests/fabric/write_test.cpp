#include "weft/fabric/write.hpp"

#include <gmock/gmock.h>

#include <string>

#include "fabric/samples.hpp"
#include "support/random_fabric.hpp"
#include "weft/fabric/load.hpp"

namespace weft::fabric {
namespace {

using test::as_text;

TEST(WriteTopology, RandomFabricsSurviveARoundTrip) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const Topology written = test::numbered(test::random_fabric(seed));
    const Result<Topology> read = read_topology({"f", as_text(written)});
    ASSERT_TRUE(read) << "seed " << seed << ": " << read.error().message;
    ASSERT_EQ(as_text(*read), as_text(written)) << "seed " << seed;
    ASSERT_EQ(read->port_count(), written.port_count());
    for (const PortRef endport : written.endports()) {
      const Port& port = written.port(endport);
      const Port& again = read->port(endport);
      ASSERT_TRUE(again.guid == port.guid && again.lid == port.lid && again.peer == port.peer &&
                  again.rate == port.rate)
          << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace weft::fabric
