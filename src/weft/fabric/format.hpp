#pragma once

#include <string_view>

#include "weft/fabric/records.hpp"

namespace weft::fabric {

/// Reads one kind of fabric file, line by line.
class Format {
 public:
  virtual ~Format() = default;

  /// For messages: "the output of iblinkinfo".
  virtual std::string_view name() const = 0;
  /// Whether a line is of this format, given those that it has read.
  virtual bool recognises(std::string_view line) const = 0;
  virtual Result<void> read(std::string_view line) = 0;
  /// Call it once, after the last line. The records live as long as the format.
  virtual Result<const Records*> finish() = 0;
};

}  // namespace weft::fabric
