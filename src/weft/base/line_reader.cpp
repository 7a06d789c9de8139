#include "weft/base/line_reader.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "weft/base/scanner.hpp"

namespace weft {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 16U;
constexpr std::size_t kMostReturns = 4;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kEscape = "\x1B[";

std::string undecorated(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    std::size_t length = 1;
    if (line.starts_with(kEscape)) {
      // A control sequence ends with its first letter.
      const auto letter =
          std::find_if(line.begin() + kEscape.size(), line.end(), [](char c) { return c >= '@'; });
      length = std::min<std::size_t>(letter - line.begin() + 1, line.size());
    } else if (line.starts_with(kNoBreakSpace)) {
      plain += ' ';
      length = kNoBreakSpace.size();
    } else {
      plain += line.front();
    }
    line.remove_prefix(length);
  }
  return plain;
}

tl::unexpected<Error> too_large(std::string_view path, std::uint64_t max_bytes) {
  return fail("{} is larger than the limit of {} MiB. Is it the right file?", path,
              max_bytes >> 20U);
}

}  // namespace

Result<LineReader> LineReader::open(const std::string& path, std::uint64_t max_bytes) {
  LineReader reader(path, {});
  reader.max_bytes_ = max_bytes;
  reader.file_.reset(std::fopen(path.c_str(), "rbe"));
  struct stat facts{};
  if (!reader.file_ || fstat(fileno(reader.file_.get()), &facts) != 0) {
    return weft::fail("cannot read {}: {}", path, std::strerror(errno));
  }
  if (std::cmp_greater(facts.st_size, max_bytes)) return too_large(path, max_bytes);
  return reader;
}

LineReader::LineReader(std::string name, std::string_view text)
    : name_(std::move(name)), buffer_(text) {}

std::optional<std::string_view> LineReader::next() {
  std::size_t length = 0;
  std::size_t returns = 0;
  do {
    const char* start = buffer_.c_str() + position_;
    length += std::strcspn(start + length, "\r\n");
    // Terminal logs end their lines with several returns and a line feed.
    returns = 0;
    while (returns < kMostReturns && start[length + returns] == '\r') ++returns;
    if (length + returns > kMaxLineBytes) {
      return give_up(fail_at(line_number_ + 1, "the line is longer than the limit of 1 MiB"));
    }
  } while (position_ + length + returns == buffer_.size() && read_more());
  if (!status_ || position_ == buffer_.size()) return std::nullopt;

  ++line_number_;
  std::string_view line(buffer_.data() + position_, length);
  position_ += length;
  if (buffer_[position_ + returns] == '\n') {
    position_ += returns + 1;
  } else if (returns > 0) {
    ++position_;
  } else if (position_ < buffer_.size()) {
    return give_up(fail("this is not plain text. Unpack the file, or save it as UTF-8."));
  }
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  const bool is_decorated = line.find(kEscape) != std::string_view::npos ||
                            line.find(kNoBreakSpace) != std::string_view::npos;
  if (is_decorated) line = cleaned_ = undecorated(line);
  return trimmed(untrimmed_ = line);
}

Result<void> LineReader::status() const { return status_; }

bool LineReader::read_more() {
  if (!file_) return false;
  buffer_.erase(0, std::exchange(position_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + kChunkBytes);
  const std::size_t count = std::fread(&buffer_[kept], 1, kChunkBytes, file_.get());
  buffer_.resize(kept + count);
  bytes_read_ += count;
  if (std::ferror(file_.get()) != 0) {
    status_ = weft::fail("cannot read {}: {}", name_, std::strerror(errno));
  } else if (bytes_read_ > max_bytes_) {
    status_ = too_large(name_, max_bytes_);
  }
  if (count == 0 || !status_) file_.reset();
  return file_ != nullptr;
}

std::optional<std::string_view> LineReader::give_up(tl::unexpected<Error> why) {
  status_ = std::move(why);
  file_.reset();
  return std::nullopt;
}

}  // namespace weft
