#pragma once

#include "weft/console/exchange.hpp"
#include "weft/console/view.hpp"

namespace weft::console {

// For both, the view must have a subnet.

/// How `from` and `to` talk, over each pair of their adapters.
Result<Answer> answer_explain(const View& view, const Request& request);

/// What a job on `hosts`, a list as Slurm writes it, gets of the fabric.
Result<Answer> answer_job(const View& view, const Request& request);

}  // namespace weft::console
