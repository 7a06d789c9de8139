// The C library's calls that open or examine a path, replaced for the simulated tree.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "weft/shim/interpose.hpp"
#include "weft/shim/tree.hpp"
#include "weft/shim/umad_device.hpp"

namespace weft::shim {
namespace {

constexpr off_t kSysfsFileSize = 4096;

int close_and_fail(int descriptor, int error) {
  close(descriptor);
  return fail_with(error);
}

int open_device(const std::string& path, EntryType type, int flags) {
  const int socket = serve::connect_to(server_socket());
  if (socket < 0) return fail_with(errno == EMFILE ? EMFILE : ENODEV);
  const serve::Answer answer = serve::exchange(socket,
                                               {.kind = serve::FrameKind::open,
                                                .detail = (flags & O_NONBLOCK) ? 1U : 0U,
                                                .subject = attached_node()},
                                               path);
  if (answer.error == EAGAIN || answer.error == ENFILE) return close_and_fail(socket, answer.error);
  if (answer.error != 0) return close_and_fail(socket, ENODEV);
  fcntl(socket, F_SETFL, flags & O_NONBLOCK);
  fcntl(socket, F_SETFD, (flags & O_CLOEXEC) ? FD_CLOEXEC : 0);
  if (type == EntryType::issm) return socket;

  if (answer.descriptor < 0) return close_and_fail(socket, EMFILE);
  void* ring = mmap(nullptr, sizeof(serve::SendRing), PROT_READ | PROT_WRITE, MAP_SHARED,
                    answer.descriptor, 0);
  close(answer.descriptor);
  if (ring == MAP_FAILED) return close_and_fail(socket, ENOMEM);
  auto device = std::make_shared<UmadDevice>(answer.subject, answer.payload.c_str()[0],
                                             *static_cast<serve::SendRing*>(ring));
  return set_device_at(socket, std::move(device)) ? socket : close_and_fail(socket, EMFILE);
}

/// As in sysfs, the content is that of one moment.
int open_text(const std::string& content, int flags) {
  if ((flags & O_ACCMODE) != O_RDONLY) return fail_with(EACCES);
  if (flags & O_DIRECTORY) return fail_with(ENOTDIR);
  const int file = memfd_create("sysfs", (flags & O_CLOEXEC) ? MFD_CLOEXEC : 0);
  if (file >= 0 && pwrite(file, content.data(), content.size(), 0) < 0) {
    return close_and_fail(file, errno);
  }
  return file;
}

int open_in_tree(const std::string& path, int flags) {
  const std::optional<TreeEntry> entry = look_up(path);
  if (!entry) return -1;
  switch (entry->type) {
    case EntryType::file: return open_text(entry->content, flags);
    case EntryType::directory: return fail_with(EOPNOTSUPP);
    default: return open_device(path, entry->type, flags);
  }
}

/// Zero, with errno set, if there is no such entry.
mode_t mode_in_tree(const std::string& path) {
  const std::optional<TreeEntry> entry = look_up(path);
  if (!entry) return 0;
  if (entry->type == EntryType::directory) return S_IFDIR | 0555;
  return entry->type == EntryType::file ? S_IFREG | 0444 : S_IFCHR | 0600;
}

int stat_in_tree(const std::string& path, struct stat* status) {
  const mode_t mode = mode_in_tree(path);
  if (mode == 0) return -1;
  *status = {};
  status->st_mode = mode;
  status->st_ino = std::hash<std::string>()(path);
  status->st_nlink = 1;
  status->st_uid = geteuid();
  status->st_gid = getegid();
  status->st_size = S_ISREG(mode) ? kSysfsFileSize : 0;
  status->st_blksize = kSysfsFileSize;
  return 0;
}

int access_in_tree(const std::string& path, int wanted) {
  const mode_t mode = mode_in_tree(path);
  if (mode == 0) return -1;
  return (static_cast<unsigned>(wanted) & ~(mode >> 6U) & 7U) == 0 ? 0 : fail_with(EACCES);
}

mode_t mode_argument(int flags, va_list more) {
  const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  return creates ? va_arg(more, mode_t) : 0;
}

int open_anything(int directory, const char* path, int flags, mode_t mode) {
  if (const auto ours = tree_path(directory, path)) return open_in_tree(*ours, flags);
  if (is_real_device(directory, path)) return fail_with(ENOENT);
  return WEFT_NEXT_AS(int (*)(int, const char*, int, ...), openat)(directory, path, flags, mode);
}

}  // namespace

WEFT_REPLACE(int, openat, (int directory, const char* path, int flags, ...)) {
  va_list more;
  va_start(more, flags);
  const mode_t mode = mode_argument(flags, more);
  va_end(more);
  return open_anything(directory, path, flags, mode);
}
WEFT_ALSO_AS(openat, openat64);
WEFT_ALSO_AS(openat, __openat_2);
WEFT_ALSO_AS(openat, __openat64_2);

WEFT_REPLACE(int, open, (const char* path, int flags, ...)) {
  va_list more;
  va_start(more, flags);
  const mode_t mode = mode_argument(flags, more);
  va_end(more);
  return open_anything(AT_FDCWD, path, flags, mode);
}
WEFT_ALSO_AS(open, open64);
WEFT_ALSO_AS(open, __open_2);
WEFT_ALSO_AS(open, __open64_2);

WEFT_REPLACE(int, creat, (const char* path, mode_t mode)) {
  return open_anything(AT_FDCWD, path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}
WEFT_ALSO_AS(creat, creat64);

WEFT_REPLACE(FILE*, fopen, (const char* path, const char* mode)) {
  if (!tree_path(AT_FDCWD, path) && !is_real_device(AT_FDCWD, path)) {
    return WEFT_NEXT(fopen)(path, mode);
  }
  const bool only_reads = mode[0] == 'r' && !std::strchr(mode, '+');
  const int file = open_anything(AT_FDCWD, path, only_reads ? O_RDONLY : O_RDWR, 0);
  if (file < 0) return nullptr;
  // A stream reads and writes behind this library's back.
  if (device_at(file)) {
    close_and_fail(file, EOPNOTSUPP);
    return nullptr;
  }
  return fdopen(file, mode);
}
WEFT_ALSO_AS(fopen, fopen64);

WEFT_REPLACE(FILE*, freopen, (const char* path, const char* mode, FILE* stream)) {
  if (!tree_path(AT_FDCWD, path) && !is_real_device(AT_FDCWD, path)) {
    return WEFT_NEXT(freopen)(path, mode, stream);
  }
  errno = EOPNOTSUPP;
  return nullptr;
}
WEFT_ALSO_AS(freopen, freopen64);

WEFT_REPLACE(int, fstatat, (int directory, const char* path, struct stat* status, int flags)) {
  if (const auto ours = tree_path(directory, path)) return stat_in_tree(*ours, status);
  return WEFT_NEXT(fstatat)(directory, path, status, flags);
}
WEFT_ALSO_AS(fstatat, fstatat64);

WEFT_REPLACE(int, stat, (const char* path, struct stat* status)) {
  return shim_fstatat(AT_FDCWD, path, status, 0);
}
WEFT_ALSO_AS(stat, stat64);

WEFT_REPLACE(int, lstat, (const char* path, struct stat* status)) {
  return shim_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
WEFT_ALSO_AS(lstat, lstat64);

WEFT_REPLACE(int, statx,
             (int directory, const char* path, int flags, unsigned mask, struct statx* status)) {
  const auto ours = tree_path(directory, path);
  if (!ours) return WEFT_NEXT(statx)(directory, path, flags, mask, status);
  struct stat basic{};
  if (stat_in_tree(*ours, &basic) != 0) return -1;
  *status = {};
  status->stx_mask = STATX_BASIC_STATS;
  status->stx_mode = static_cast<std::uint16_t>(basic.st_mode);
  status->stx_ino = basic.st_ino;
  status->stx_nlink = 1;
  status->stx_uid = basic.st_uid;
  status->stx_gid = basic.st_gid;
  status->stx_size = static_cast<std::uint64_t>(basic.st_size);
  return 0;
}

WEFT_REPLACE(int, faccessat, (int directory, const char* path, int wanted, int flags)) {
  if (const auto ours = tree_path(directory, path)) return access_in_tree(*ours, wanted);
  return WEFT_NEXT(faccessat)(directory, path, wanted, flags);
}

WEFT_REPLACE(int, access, (const char* path, int wanted)) {
  if (const auto ours = tree_path(AT_FDCWD, path)) return access_in_tree(*ours, wanted);
  return WEFT_NEXT(access)(path, wanted);
}

WEFT_REPLACE(int, euidaccess, (const char* path, int wanted)) {
  if (const auto ours = tree_path(AT_FDCWD, path)) return access_in_tree(*ours, wanted);
  return WEFT_NEXT(euidaccess)(path, wanted);
}
WEFT_ALSO_AS(euidaccess, eaccess);

WEFT_REPLACE(ssize_t, getxattr, (const char* path, const char* name, void* value, size_t size)) {
  if (tree_path(AT_FDCWD, path)) return fail_with(EOPNOTSUPP);
  return WEFT_NEXT(getxattr)(path, name, value, size);
}

WEFT_REPLACE(ssize_t, lgetxattr, (const char* path, const char* name, void* value, size_t size)) {
  if (tree_path(AT_FDCWD, path)) return fail_with(EOPNOTSUPP);
  return WEFT_NEXT(lgetxattr)(path, name, value, size);
}

// The tree has no links.
WEFT_REPLACE(ssize_t, readlinkat, (int directory, const char* path, char* target, size_t size)) {
  if (const auto ours = tree_path(directory, path)) return look_up(*ours) ? fail_with(EINVAL) : -1;
  return WEFT_NEXT(readlinkat)(directory, path, target, size);
}
WEFT_ALSO_AS(readlinkat, __readlinkat_chk);

WEFT_REPLACE(ssize_t, readlink, (const char* path, char* target, size_t size)) {
  return shim_readlinkat(AT_FDCWD, path, target, size);
}
WEFT_ALSO_AS(readlink, __readlink_chk);

WEFT_REPLACE(char*, canonicalize_file_name, (const char* path)) {
  const auto ours = tree_path(AT_FDCWD, path);
  if (!ours) return WEFT_NEXT(canonicalize_file_name)(path);
  return look_up(*ours) ? strdup(ours->c_str()) : nullptr;
}

WEFT_REPLACE(char*, realpath, (const char* path, char* resolved)) {
  // The next realpath may be the C library's oldest, which cannot allocate.
  if (!resolved) return shim_canonicalize_file_name(path);
  const auto ours = tree_path(AT_FDCWD, path);
  if (!ours) return WEFT_NEXT(realpath)(path, resolved);
  if (!look_up(*ours)) return nullptr;
  resolved[ours->copy(resolved, PATH_MAX - 1)] = '\0';
  return resolved;
}
WEFT_ALSO_AS(realpath, __realpath_chk);

// The system's own working directory becomes /sys, where a stray relative path can do no harm.
WEFT_REPLACE(int, chdir, (const char* path)) {
  const auto ours = tree_path(AT_FDCWD, path);
  if (ours && !list(*ours)) return -1;
  if (WEFT_NEXT(chdir)(ours ? "/sys" : path) != 0) return -1;
  set_tree_directory(ours.value_or(""));
  return 0;
}

WEFT_REPLACE(int, fchdir, (int directory)) {
  if (WEFT_NEXT(fchdir)(directory) != 0) return -1;
  set_tree_directory("");
  return 0;
}

}  // namespace weft::shim
