#include <pthread.h>
#include <unistd.h>

#include <array>
#include <map>

#include "weft/shim/umad_device.hpp"

namespace weft::shim {
namespace {

struct DeviceTable {
  std::mutex mutex;
  std::map<unsigned, std::shared_ptr<UmadDevice>> devices;
  pid_t owner = getpid();
};

/// Only the pages in use take memory.
constinit std::array<bool, std::size_t{1} << 20U> is_device{};
constinit std::atomic<bool> has_had_devices = false;

/// Never destroyed, since a program may use its devices while it exits.
DeviceTable& device_table() {
  static DeviceTable* const table = [] {
    pthread_atfork([] { device_table().mutex.lock(); }, [] { device_table().mutex.unlock(); },
                   [] {
                     device_table().owner = getpid();
                     device_table().mutex.unlock();
                   });
    return new DeviceTable;
  }();
  return *table;
}

bool is_tracked(int descriptor) {
  return static_cast<std::size_t>(descriptor) < is_device.size() &&
         std::atomic_ref(is_device[static_cast<std::size_t>(descriptor)])
             .load(std::memory_order_relaxed);
}

/// A child of vfork() has descriptors of its own, but its parent's memory.
bool may_change_table() { return device_table().owner == getpid(); }

}  // namespace

std::shared_ptr<UmadDevice> device_at(int descriptor) {
  if (!is_tracked(descriptor)) return nullptr;
  DeviceTable& table = device_table();
  const std::scoped_lock lock(table.mutex);
  const auto found = table.devices.find(static_cast<unsigned>(descriptor));
  return found == table.devices.end() ? nullptr : found->second;
}

bool set_device_at(int descriptor, std::shared_ptr<UmadDevice> device) {
  const auto number = static_cast<unsigned>(descriptor);
  if (!device) {
    if (is_tracked(descriptor)) forget_devices(number, number);
    return true;
  }
  if (number >= is_device.size()) return false;
  if (!may_change_table()) return true;
  const std::scoped_lock lock(device_table().mutex);
  device_table().devices[number] = std::move(device);
  std::atomic_ref{is_device[number]}.store(true);
  has_had_devices = true;
  return true;
}

void forget_devices(unsigned first, unsigned last) {
  if (!has_had_devices || !may_change_table()) return;
  DeviceTable& table = device_table();
  const std::scoped_lock lock(table.mutex);
  auto entry = table.devices.lower_bound(first);
  while (entry != table.devices.end() && entry->first <= last) {
    std::atomic_ref{is_device[entry->first]}.store(false);
    entry = table.devices.erase(entry);
  }
}

}  // namespace weft::shim
