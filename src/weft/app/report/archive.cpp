#include "weft/app/report/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <memory>

#include "weft/base/text.hpp"
#include "weft/fabric/load.hpp"

namespace weft::app {
namespace {

constexpr std::uint64_t kMostArchiveBytes = std::uint64_t{1} << 30U;
constexpr std::uint64_t kMostUnpackedBytes = std::uint64_t{4} << 30U;
constexpr std::size_t kMostArchiveEntries = 64;
constexpr std::size_t kArchiveBlockBytes = 65536;
constexpr mode_t kOwnerOnly = 0600;

using ArchiveHandle = std::unique_ptr<archive, int (*)(archive*)>;

tl::unexpected<Error> archive_failure(const ArchiveHandle& handle) {
  const char* cause = archive_error_string(handle.get());
  return fail("{}", printable(cause ? cause : "the archive is damaged"));
}

bool pack_file(archive* out, const report::File& file) {
  la_int64_t size = 0;
  file.write([&](std::string_view piece) { size += std::ssize(piece); });
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), ("weft-report/" + file.name).c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | kOwnerOnly);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  archive_entry_set_size(entry.get(), size);
  bool is_whole = archive_write_header(out, entry.get()) == ARCHIVE_OK;
  file.write([&](std::string_view piece) {
    is_whole = is_whole && archive_write_data(out, piece.data(), piece.size()) == std::ssize(piece);
  });
  return is_whole;
}

Result<void> pack_files(int descriptor, std::span<const report::File> files) {
  const ArchiveHandle out(archive_write_new(), archive_write_free);
  const auto pack = [&](const report::File& file) { return pack_file(out.get(), file); };
  if (archive_write_add_filter_gzip(out.get()) == ARCHIVE_OK &&
      archive_write_set_format_pax_restricted(out.get()) == ARCHIVE_OK &&
      archive_write_open_fd(out.get(), descriptor) == ARCHIVE_OK &&
      std::ranges::all_of(files, pack) && archive_write_close(out.get()) == ARCHIVE_OK) {
    return {};
  }
  return archive_failure(out);
}

/// A pipe is never one: looking at it would use up its first bytes.
bool is_gzip_file(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  std::array<char, 2> magic{};
  std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  return std::string_view(magic.data(), magic.size()) == "\x1f\x8b";
}

Result<std::string> unpack_entry(const ArchiveHandle& in, std::size_t size) {
  std::string text(size, '\0');
  if (archive_read_data(in.get(), text.data(), size) != std::ssize(text))
    return archive_failure(in);
  return text;
}

/// Stops once it has all that a replica needs. Folders do not matter, as a site may pack it anew.
Result<std::map<std::string, std::string>> unpack_replica_files(const std::string& path) {
  std::error_code unreadable;
  if (std::filesystem::file_size(path, unreadable) > kMostArchiveBytes && !unreadable)
    return fail("it is larger than {} MiB", kMostArchiveBytes >> 20U);
  const ArchiveHandle in(archive_read_new(), archive_read_free);
  if (archive_read_support_filter_gzip(in.get()) != ARCHIVE_OK ||
      archive_read_support_format_tar(in.get()) != ARCHIVE_OK ||
      archive_read_open_filename(in.get(), path.c_str(), kArchiveBlockBytes) != ARCHIVE_OK) {
    return archive_failure(in);
  }
  const auto& limits = report::replica_files();
  std::map<std::string, std::string> files;
  std::uint64_t room = kMostUnpackedBytes;
  for (std::size_t count = 0; files.size() < limits.size(); ++count) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(in.get(), &entry);
    if (status == ARCHIVE_EOF) break;
    if (status != ARCHIVE_OK) return archive_failure(in);
    if (count == kMostArchiveEntries) return fail("it has more than {} entries", count);
    const auto size = static_cast<std::uint64_t>(archive_entry_size(entry));
    if (size > room) return fail("it unpacks to more than {} MiB", kMostUnpackedBytes >> 20U);
    room -= size;

    const char* entry_path = archive_entry_pathname(entry);
    const auto limit = limits.find(std::filesystem::path(entry_path ? entry_path : "").filename());
    if (limit == limits.end() || archive_entry_filetype(entry) != AE_IFREG) continue;
    const auto& [name, most_bytes] = *limit;
    if (size > most_bytes) return fail("its {} is larger than {} MiB", name, most_bytes >> 20U);
    if (files.contains(name)) return fail("it has {} twice", name);
    Result<std::string> text = unpack_entry(in, size);
    if (!text) return fail(text);
    files[name] = std::move(*text);
  }
  return files;
}

}  // namespace

Result<void> write_archive(const std::string& path, std::span<const report::File> files) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kOwnerOnly);
  if (descriptor < 0) return fail("cannot write {}: {}", path, std::strerror(errno));
  Result<void> packed = pack_files(descriptor, files);
  if (close(descriptor) != 0 && packed) packed = fail("{}", std::strerror(errno));
  if (packed) return {};
  unlink(path.c_str());
  return fail("cannot write {}: {}", path, packed.error().message);
}

Result<report::Replica> load_replica(const std::string& report_or_fabric) {
  if (!is_gzip_file(report_or_fabric)) {
    return fabric::load_fabric(report_or_fabric).map([](Topology topology) {
      return report::Replica{.topology = std::move(topology)};
    });
  }
  auto replica = unpack_replica_files(report_or_fabric).and_then(report::read_replica);
  if (!replica) return fail("{}: {}", report_or_fabric, replica.error().message);
  return replica;
}

}  // namespace weft::app
