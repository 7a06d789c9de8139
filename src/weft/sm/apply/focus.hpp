#pragma once

// So that a repair costs what it damaged, the stages that go port by port skip the nodes that an
// earlier sweep left as planned and that nothing has touched since.

#include "weft/sm/apply/programming.hpp"

namespace weft::sm {

/// The managed nodes whose ports may need a write, in order.
fabric::Extent choose_focus(const Programming& job);

/// After the last stage: marks the nodes in focus that need nothing more.
void note_settled_nodes(Programming& job);

}  // namespace weft::sm
