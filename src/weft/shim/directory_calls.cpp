// The C library's calls that list a directory, replaced for the simulated tree.

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "weft/shim/interpose.hpp"
#include "weft/shim/tree.hpp"

namespace weft::shim {
namespace {

struct Listing {
  std::vector<dirent> entries;
  std::size_t next = 0;
};

/// A program gets a real stream, so that any call on it is safe, and reads this in its place.
struct OpenListings {
  std::mutex mutex;
  std::map<DIR*, Listing> by_stream;
};

constinit std::atomic<bool> has_had_listings = false;

OpenListings& open_listings() {
  static auto* const listings = new OpenListings;
  return *listings;
}

Listing* listing_of(DIR* stream) {
  if (!has_had_listings) return nullptr;
  const std::scoped_lock lock(open_listings().mutex);
  const auto found = open_listings().by_stream.find(stream);
  return found == open_listings().by_stream.end() ? nullptr : &found->second;
}

dirent dirent_for(const TreeEntry& entry) {
  dirent made{.d_ino = 1, .d_reclen = sizeof(dirent), .d_type = DT_CHR};
  if (entry.type == EntryType::directory) made.d_type = DT_DIR;
  if (entry.type == EntryType::file) made.d_type = DT_REG;
  entry.name.copy(made.d_name, sizeof made.d_name - 1);
  return made;
}

}  // namespace

WEFT_REPLACE(DIR*, opendir, (const char* path)) {
  const auto ours = tree_path(AT_FDCWD, path);
  if (!ours) return WEFT_NEXT(opendir)(path);
  const auto entries = list(*ours);
  DIR* stream = entries ? WEFT_NEXT(opendir)("/proc/self/fdinfo") : nullptr;
  if (!stream) return nullptr;

  const std::scoped_lock lock(open_listings().mutex);
  Listing& listing = open_listings().by_stream[stream] = {};
  for (const TreeEntry& entry : *entries) listing.entries.push_back(dirent_for(entry));
  has_had_listings = true;
  return stream;
}

WEFT_REPLACE(dirent*, readdir, (DIR * stream)) {
  Listing* listing = listing_of(stream);
  if (!listing) return WEFT_NEXT(readdir)(stream);
  return listing->next < listing->entries.size() ? &listing->entries[listing->next++] : nullptr;
}
WEFT_ALSO_AS(readdir, readdir64);

WEFT_REPLACE(void, rewinddir, (DIR * stream)) {
  if (Listing* listing = listing_of(stream)) listing->next = 0;
  WEFT_NEXT(rewinddir)(stream);
}

WEFT_REPLACE(int, dirfd, (DIR * stream)) {
  return listing_of(stream) ? fail_with(EOPNOTSUPP) : WEFT_NEXT(dirfd)(stream);
}

WEFT_REPLACE(int, closedir, (DIR * stream)) {
  if (has_had_listings) {
    const std::scoped_lock lock(open_listings().mutex);
    open_listings().by_stream.erase(stream);
  }
  return WEFT_NEXT(closedir)(stream);
}

WEFT_REPLACE(int, scandir,
             (const char* path, dirent*** found, int (*wanted)(const dirent*),
              int (*compare)(const dirent**, const dirent**))) {
  const auto ours = tree_path(AT_FDCWD, path);
  if (!ours) return WEFT_NEXT(scandir)(path, found, wanted, compare);
  const auto entries = list(*ours);
  if (!entries) return -1;

  // The caller frees each entry, and the array.
  auto** kept = static_cast<dirent**>(std::calloc(entries->size(), sizeof(dirent*)));
  if (!kept) return -1;
  int count = 0;
  for (const TreeEntry& entry : *entries) {
    const dirent made = dirent_for(entry);
    if (wanted && wanted(&made) == 0) continue;
    kept[count] = static_cast<dirent*>(std::malloc(sizeof made));
    if (kept[count]) *kept[count++] = made;
  }
  if (compare) {
    std::sort(kept, kept + count,
              [&](const dirent* a, const dirent* b) { return compare(&a, &b) < 0; });
  }
  *found = kept;
  return count;
}
WEFT_ALSO_AS(scandir, scandir64);

}  // namespace weft::shim
