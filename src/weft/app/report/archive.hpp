#pragma once

#include <span>
#include <string>

#include "weft/report/contents.hpp"
#include "weft/report/replica.hpp"

namespace weft::app {

/// Writes a new tar.gz that only its owner can read. After a failure there is no file.
Result<void> write_archive(const std::string& path, std::span<const report::File> files);

/// A report, which is read in memory and within limits; or whatever fabric::load_fabric() takes.
Result<report::Replica> load_replica(const std::string& report_or_fabric);

}  // namespace weft::app
