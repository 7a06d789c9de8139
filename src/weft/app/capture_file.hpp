#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "weft/base/result.hpp"
#include "weft/mad/capture.hpp"

namespace weft::app {

/// The file of --capture. It is flushed soon after each write, so it can be read while it grows.
class CaptureFile {
 public:
  static Result<std::unique_ptr<CaptureFile>> open(const std::string& path,
                                                   mad::Scheduler& scheduler);
  CaptureFile(const CaptureFile&) = delete;
  CaptureFile& operator=(const CaptureFile&) = delete;
  ~CaptureFile();

  mad::CaptureWriter::Sink sink();
  static Duration time_since_1970();

 private:
  CaptureFile(std::FILE* file, std::string path, mad::Scheduler& scheduler);

  void write(wire::ByteSpan bytes);
  void check(bool written);

  std::FILE* file_;
  std::string path_;
  mad::Timer flush_timer_;
  bool failed_ = false;
};

}  // namespace weft::app
