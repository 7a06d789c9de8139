#pragma once

#include <functional>

namespace weft::app {

/// From now on, a thread that runs out of memory ends the program with a message.
void exit_when_out_of_memory();

/// Returns false, and lets the program live, if `work` runs out of memory on this thread.
bool fits_in_memory(const std::function<void()>& work);

}  // namespace weft::app
