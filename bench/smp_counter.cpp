// Preloaded into any subnet manager, this watches the SMPs that it hands to libibumad, and keeps a
// Tally in the file that WEFT_TALLY names.

#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace {

/// bench/lib.sh reads these in order. Times are Unix times.
struct Tally {
  std::uint64_t smps;
  std::uint64_t table_writes;
  std::uint64_t last_table_write_us;
  /// Before the first table write. A manager sends nothing while it routes.
  std::uint64_t longest_pause_us;
  std::uint64_t last_key_write_us;
};

Tally& open_tally() {
  const char* path = std::getenv("WEFT_TALLY");
  const int file = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1;
  void* memory = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) {
    std::perror("WEFT_TALLY");
    std::abort();
  }
  close(file);
  return *static_cast<Tally*>(memory);
}

void count(const std::uint8_t* mad) {
  constexpr std::uint8_t kLidRouted = 0x01;
  constexpr std::uint8_t kDirected = 0x81;
  constexpr std::uint8_t kSet = 0x02;
  constexpr unsigned kPKeyTable = 0x16;
  constexpr unsigned kLinearForwardingTable = 0x19;
  const std::uint8_t mgmt_class = mad[1];
  const std::uint8_t method = mad[3];
  const unsigned attribute = mad[16] << 8U | mad[17];
  if (mgmt_class != kLidRouted && mgmt_class != kDirected) return;

  static Tally& tally = open_tally();
  static std::uint64_t last_smp_us = 0;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const std::uint64_t now_us =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  if (tally.smps++ > 0 && tally.table_writes == 0) {
    tally.longest_pause_us = std::max(tally.longest_pause_us, now_us - last_smp_us);
  }
  last_smp_us = now_us;
  if (method == kSet && attribute == kPKeyTable) tally.last_key_write_us = now_us;
  if (method == kSet && attribute == kLinearForwardingTable) {
    tally.last_table_write_us = now_us;
    ++tally.table_writes;
  }
}

}  // namespace

extern "C" int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms,
                         int retries) {
  static const auto real = reinterpret_cast<decltype(&umad_send)>(dlsym(RTLD_NEXT, "umad_send"));
  count(static_cast<const std::uint8_t*>(umad_get_mad(umad)));
  return real(portid, agentid, umad, length, timeout_ms, retries);
}
