#include "weft/app/process/out_of_memory.hpp"

#include <cstdio>
#include <cstdlib>
#include <new>
#include <utility>

#include "weft/app/exit_status.hpp"

namespace weft::app {
namespace {

thread_local bool can_recover = false;

}  // namespace

void exit_when_out_of_memory() {
  std::set_new_handler([] {
    if (can_recover) throw std::bad_alloc();
    std::fputs("weft: out of memory. The tables alone take a byte for each switch and LID.\n",
               stderr);
    std::_Exit(static_cast<int>(ExitStatus::bad_input));
  });
}

bool fits_in_memory(const std::function<void()>& work) {
  can_recover = true;
  try {
    work();
  } catch (const std::bad_alloc&) {
    can_recover = false;
  }
  return std::exchange(can_recover, false);
}

}  // namespace weft::app
