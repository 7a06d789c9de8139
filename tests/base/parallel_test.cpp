#include "weft/base/parallel.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace weft {
namespace {

TEST(Parallel, VisitsEveryItemOnceOnAnyNumberOfWorkers) {
  for (const std::size_t workers : {1, 2, 7}) {
    set_worker_count(workers);
    std::vector<int> visits(1000);
    parallel_for(visits.size(), [&](std::size_t item, std::size_t worker) {
      visits[item] += worker < workers ? 1 : 100;
    });
    EXPECT_THAT(visits, testing::Each(1));
  }
  set_worker_count(0);
}

}  // namespace
}  // namespace weft
