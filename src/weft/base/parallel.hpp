#pragma once

#include <cstddef>
#include <functional>

namespace weft {

/// How many threads parallel_for uses: the processors that this process may run on.
std::size_t worker_count();

/// Overrides worker_count(); 0 restores it. Results never depend on it.
void set_worker_count(std::size_t count);

/// Calls `work(item, worker)` for every item below `items`, and returns when all are done.
/// `worker` is below worker_count(), and no two concurrent calls share it.
void parallel_for(std::size_t items,
                  const std::function<void(std::size_t item, std::size_t worker)>& work);

}  // namespace weft
