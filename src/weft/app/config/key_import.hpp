#pragma once

#include <memory>
#include <set>
#include <string>

#include "weft/base/result.hpp"
#include "weft/discover/key_source.hpp"
#include "weft/sm/settings.hpp"

namespace weft::app {

/// Reads guid2mkey and neighbors in OpenSM's cache folder. Either may be absent.
Result<sm::ImportedKeys> import_m_keys(const std::string& folder, const policy::Options& options);

/// What --key-file gives a command that surveys the fabric.
struct SurveyKeys {
  /// `path` is as for read_key_file(), or is a folder with guid2mkey and neighbors.
  static Result<SurveyKeys> read(const std::string& path);

  std::unique_ptr<discover::KeySource> source(Guid own_port) const;
  std::set<Secret> all() const;

  Secret shared;
  tsl::robin_map<Guid, Secret> by_port;
  fabric::Neighbors neighbors;
};

}  // namespace weft::app
