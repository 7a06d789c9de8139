#include "weft/sm/program_partitions.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

using fabric::PortRef;
using wire::PKeyTable;

void write_default_partition(Programming& job, PortRef ref) {
  const std::vector<PKey>& keys = job.inventory.port(ref).p_keys;
  if (std::ranges::count(keys, as_full_member(kDefaultPartition)) != 0) return;
  PKeyTable block;
  block.set_entry(0, as_full_member(kDefaultPartition));
  job.courier.set(job.path_to(ref), 0, block, [&job, ref](const auto& reply) {
    if (!reply) return job.fail(ref, "its P_Key table", reply.error());
    job.inventory.port(ref).p_keys = {reply->entry(0)};
  });
}

void program_default_partition(Programming& job) {
  job.for_each_port([&job](PortRef ref) {
    if (job.inventory.endport_of(ref) == ref) write_default_partition(job, ref);
  });
}

}  // namespace

std::vector<Stage> partition_stages() { return {program_default_partition}; }

}  // namespace weft::sm
