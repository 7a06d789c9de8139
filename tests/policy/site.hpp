#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/policy/port_policy.hpp"

namespace weft::policy {

/// One switch (GUID 0x100) with adapters 1 to 6 (port GUIDs 0x1 to 0x6) and a router (0x7).
/// The manager runs on adapter 1. A node's index is its GUID's last digit.
inline fabric::Topology small_fabric() {
  fabric::TopologyBuilder builder;
  builder.add_node({.type = wire::NodeType::switch_node, .port_count = 8, .guid = Guid(0x100)});
  builder.port({0, 0}).guid = Guid(0x100);
  for (PortNumber i = 1; i <= 7; ++i) {
    const auto node =
        builder.add_node({.type = i == 7 ? wire::NodeType::router : wire::NodeType::adapter,
                          .port_count = 1,
                          .guid = Guid(0x200 + i),
                          .description = fmt::format("node{} HCA-1", i)});
    builder.port({node, 1}).guid = Guid(i);
    builder.connect({0, i}, {node, 1});
  }
  return std::move(builder).build();
}

constexpr fabric::PortRef at(fabric::NodeIndex node) {
  return {node, static_cast<PortNumber>(node == 0 ? 0 : 1)};
}

struct Site {
  Options options;
  std::vector<std::string> remarks;

  Result<Policy> read(std::string_view partitions, std::string_view qos = {}) {
    Policy policy{.options = options};
    LineReader partition_lines("partitions.conf", partitions);
    const auto found =
        read_partitions(partition_lines, {options.qos, options.allow_both_pkeys}, remarks);
    if (!found) return fail(found);
    if (*found) policy.partitions = **found;
    LineReader qos_lines("qos-policy.conf", qos);
    const auto rules = read_qos_rules(qos_lines, policy.partitions, remarks);
    if (!rules) return fail(rules);
    policy.qos = *rules;
    return policy;
  }

  PortPolicy apply(std::string_view partitions, std::string_view qos = {}) {
    const auto policy = read(partitions, qos);
    EXPECT_TRUE(policy) << policy.error().message;
    return {std::make_shared<Policy>(policy.value_or(Policy{})), small_fabric(), at(1)};
  }

  std::string error(std::string_view partitions, std::string_view qos = {}) {
    const auto policy = read(partitions, qos);
    return policy ? "accepted" : policy.error().message;
  }
};

/// "8001 7fff"
inline std::string keys_at(const PortPolicy& ports, fabric::NodeIndex node) {
  std::string text;
  for (const PKey key : ports.p_keys(at(node))) {
    text += fmt::format("{}{:04x}", text.empty() ? "" : " ", key.value);
  }
  return text;
}

}  // namespace weft::policy
