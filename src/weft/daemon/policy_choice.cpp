#include "weft/daemon/policy_choice.hpp"

namespace weft::daemon {

PolicyChoice PolicyChoice::between(const orders::Edition& files,
                                   const orders::PolicyInForce* in_force) {
  if (in_force == nullptr) return {files, Own::newer, files.policy};
  orders::Edition own = files;
  if (files.policy->partitions.is_assumed && !in_force->policy->partitions.is_assumed) {
    auto completed = std::make_shared<policy::Policy>(*files.policy);
    completed->partitions = in_force->policy->partitions;
    own = orders::Edition::of(std::move(completed), files.edited);
  }
  if (own.checksum == in_force->checksum) return {own, Own::in_force, own.policy};
  if (own.edited > in_force->edited) return {own, Own::newer, own.policy};

  auto followed = std::make_shared<policy::Policy>(*in_force->policy);
  followed->options = orders::with_own_options(followed->options, files.policy->options);
  // A manager that was started to route on lanes cannot take on QoS.
  if (!check_route_lanes(followed->options))
    *followed = {own.policy->options, followed->partitions};
  return {own, Own::older, std::move(followed)};
}

}  // namespace weft::daemon
