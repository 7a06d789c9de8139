#include "weft/app/dump.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <functional>
#include <utility>

#include "weft/base/text.hpp"
#include "weft/fabric/write.hpp"

namespace weft::app {
namespace {

/// A file that is written beside its place and then moved there, or else removed.
class ReplacementFile {
 public:
  explicit ReplacementFile(std::string path)
      : path_(std::move(path)), draft_(fmt::format("{}.{}.tmp", path_, getpid())) {}
  ReplacementFile(const ReplacementFile&) = delete;
  ReplacementFile& operator=(const ReplacementFile&) = delete;
  ~ReplacementFile() { unlink(draft_.c_str()); }

  Result<void> write(const std::function<void(const fabric::TextSink&)>& produce) const {
    unlink(draft_.c_str());
    std::FILE* file = std::fopen(draft_.c_str(), "wxe");
    if (file == nullptr) return failure(errno);
    int error = 0;
    produce([&](std::string_view text) {
      if (error == 0 && std::fwrite(text.data(), 1, text.size(), file) != text.size())
        error = errno;
    });
    if (std::fclose(file) != 0 && error == 0) error = errno;
    return error == 0 ? Result<void>() : failure(error);
  }

  Result<void> move_into_place() const {
    return std::rename(draft_.c_str(), path_.c_str()) == 0 ? Result<void>() : failure(errno);
  }

 private:
  Result<void> failure(int error) const {
    return fail("cannot write {}: {}", path_, std::strerror(error));
  }

  std::string path_;
  std::string draft_;
};

}  // namespace

Result<void> write_dump(const std::string& directory, const fabric::Topology& topology,
                        const fabric::ForwardingTables& tables) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) return fail("cannot make the folder {}: {}", directory, error.message());

  const ReplacementFile net(directory + "/fabric.net");
  const ReplacementFile lfts(directory + "/opensm-lfts.dump");
  Result<void> done = net.write([&](const auto& sink) { fabric::write_topology(topology, sink); });
  if (done)
    done = lfts.write([&](const auto& sink) { fabric::write_tables(topology, tables, sink); });
  if (done) done = net.move_into_place();
  if (done) done = lfts.move_into_place();
  return done;
}

}  // namespace weft::app
