// One device of a simulated fabric lies to the whole daemon, in any field of any reply. Then:
// - the manager comes to rest, and neither sweeps, logs nor writes without end;
// - it does not name the same fault at each new look;
// - every host that does not depend on that device is Active, and reaches every other.
// Uses: daemon sim

#include "reply_trial.hpp"
#include "weft/base/parallel.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weft::fuzz;
  // Under ASan, starting a thread takes longer than routing this fabric.
  weft::set_worker_count(1);
  ReplyTrial trial(read_script({data, size}));
  const std::string breach = trial.run();
  if (!breach.empty()) require(false, (breach + "\n" + trial.story()).c_str());
  return 0;
}
