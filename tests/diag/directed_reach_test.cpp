#include "weft/diag/directed_reach.hpp"

#include <gtest/gtest.h>

#include "weft/fabric/load.hpp"

namespace weft::diag {
namespace {

bool is_reachable(const std::string& shape) {
  return is_within_directed_reach(fabric::load_fabric(shape).value());
}

// The farthest host is one hop beyond the farthest switch.
TEST(DirectedReach, EndsAfter63HopsFromTheBestSwitch) {
  EXPECT_TRUE(is_reachable("torus:dims=125,hosts=1"));
  EXPECT_FALSE(is_reachable("torus:dims=126,hosts=1"));
  // One cable less makes a chain, in which only the middle will do.
  EXPECT_TRUE(is_reachable("torus:dims=125,hosts=1,fail=0.8"));
  EXPECT_FALSE(is_reachable("torus:dims=126,hosts=1,fail=0.8"));
}

}  // namespace
}  // namespace weft::diag
