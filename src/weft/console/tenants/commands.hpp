#pragma once

#include "weft/console/command_report.hpp"

namespace weft::console {

/// For `weft partition`. Names become GUIDs here, since a host can rename itself. If one is wrong,
/// none counts. The view must have a subnet, here and below.
Result<void> read_partition_change(const View& view, const Request& request, Command& command);

/// Fails on what no manager would carry out. Otherwise it gives the command its words.
Result<void> check_partition_change(const View& view, Command& command);

/// Says what the devices lack of it.
void report_partition_change(const View& view, const Command& command, CommandReport& report);

}  // namespace weft::console
