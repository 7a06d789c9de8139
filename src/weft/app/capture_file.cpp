#include "weft/app/capture_file.hpp"

#include <cerrno>
#include <chrono>
#include <cstring>
#include <utility>

#include "weft/base/text.hpp"

namespace weft::app {

Result<std::unique_ptr<CaptureFile>> CaptureFile::open(const std::string& path,
                                                       mad::Scheduler& scheduler) {
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) return fail("cannot write the capture {}: {}", path, std::strerror(errno));
  return std::unique_ptr<CaptureFile>(new CaptureFile(file, path, scheduler));
}

CaptureFile::CaptureFile(std::FILE* file, std::string path, mad::Scheduler& scheduler)
    : file_(file), path_(std::move(path)), flush_timer_(scheduler) {}

CaptureFile::~CaptureFile() { check(std::fclose(file_) == 0); }

mad::CaptureWriter::Sink CaptureFile::sink() {
  return [this](wire::ByteSpan bytes) { write(bytes); };
}

Duration CaptureFile::time_since_1970() {
  return std::chrono::system_clock::now().time_since_epoch();
}

void CaptureFile::write(wire::ByteSpan bytes) {
  if (failed_) return;
  check(std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size());
  if (flush_timer_.running()) return;
  flush_timer_.start(std::chrono::milliseconds(200), [this] { check(std::fflush(file_) == 0); });
}

// A full disk must not stop a subnet manager.
void CaptureFile::check(bool written) {
  if (written || std::exchange(failed_, true)) return;
  fmt::print(stderr, "weft: the capture in {} ends early: {}\n", path_, std::strerror(errno));
}

}  // namespace weft::app
