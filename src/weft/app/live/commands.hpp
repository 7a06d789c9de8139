#pragma once

// The commands that read a live fabric once, whoever manages it, with Gets alone.

#include "weft/app/live/surveyed_fabric.hpp"
#include "weft/app/output.hpp"

namespace weft::app {

struct CountersOptions {
  LiveOptions live;
  OutputFormat format = OutputFormat::text;
  bool lists_all = false;
};

struct InventoryOptions {
  LiveOptions live;
  OutputFormat format = OutputFormat::text;
  bool skips_cables = false;
};

Outcome run_survey(const LiveOptions& options);
Outcome run_counters(const CountersOptions& options);
Outcome run_inventory(const InventoryOptions& options);

}  // namespace weft::app
