#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/app/query/query.hpp"
#include "weft/base/time.hpp"
#include "weft/wire/catalog.hpp"
#include "weft/wire/smp.hpp"

namespace weft::app {

/// What `weft query` is to send, with its arguments checked.
struct QueryPlan {
  const wire::AttributeType* asked = nullptr;
  const wire::AttributeType* answer = nullptr;
  wire::Method method = wire::Method::get;
  std::optional<Lid> lid;
  wire::DirectedPath path;
  std::uint32_t modifier = 0;
  std::size_t first_entry = 0;  // of the block that the modifier names
  Secret key;
  std::optional<Duration> timeout;  // of each attempt
  std::uint64_t mask = 0;
  std::vector<std::uint8_t> data;
};

/// The known attributes that can be fetched.
std::vector<const wire::AttributeType*> fetchable_attributes();

/// By name in any case. Only ClassPortInfo depends on `by_lid`.
Result<const wire::AttributeType*> attribute_named(const std::string& name, bool by_lid);

Result<QueryPlan> plan_query(const QueryOptions& options);

}  // namespace weft::app
