#include "weft/sa/registry/keeper.hpp"

#include <mutex>
#include <utility>

namespace weft::sa {
namespace {

constexpr Duration kSaveDelay = std::chrono::milliseconds(200);
constexpr Duration kSaveRetryDelay = std::chrono::seconds(5);

}  // namespace

/// Lets a late background save never overwrite a newer one.
struct RegistryKeeper::Writer {
  Result<void> write(const Registrations& registrations, std::uint64_t version, Moment now) {
    const std::lock_guard lock(mutex);
    if (version <= written) return {};
    auto saved = archive.save(encode_registry(registrations, now));
    if (saved) written = version;
    return saved;
  }

  Archive archive;
  std::mutex mutex;
  std::uint64_t written = 0;
};

RegistryKeeper::RegistryKeeper(Registry& registry, Archive archive, mad::Scheduler& scheduler,
                               Log& log, fabric::FaultLog& faults)
    : registry_(registry),
      scheduler_(scheduler),
      log_(log),
      faults_(faults),
      writer_(std::make_shared<Writer>()),
      timer_(scheduler) {
  writer_->archive = std::move(archive);
  restore();
  registry_.on_change([this] {
    ++version_;
    save_after(kSaveDelay);
  });
}

Moment RegistryKeeper::now() const { return {scheduler_.now(), writer_->archive.calendar()}; }

void RegistryKeeper::restore() {
  const auto bytes = writer_->archive.load();
  if (bytes && !*bytes) return;
  auto entries = bytes ? decode_registry(**bytes, now()) : fail(bytes);
  if (!entries) {
    log_.warning(
        "The stored services, subscriptions and alias GUIDs cannot be read: {}. Hosts will be "
        "asked to register again.",
        entries.error().message);
    return;
  }
  for (Registered& entry : *entries) registry_.put(std::move(entry));
}

void RegistryKeeper::save_after(Duration delay) {
  if (!is_saving_ && !timer_.running()) timer_.start(delay, [this] { save(); });
}

void RegistryKeeper::save() {
  is_saving_ = true;
  const auto outcome = std::make_shared<Result<void>>();
  scheduler_.run_in_background(
      [outcome, writer = writer_, all = registry_.all(), version = version_, moment = now()] {
        *outcome = writer->write(*all, version, moment);
      },
      [this, outcome, version = version_, alive = std::weak_ptr(alive_)] {
        if (alive.expired()) return;
        is_saving_ = false;
        on_saved(version, *outcome);
      });
}

void RegistryKeeper::on_saved(std::uint64_t version, const Result<void>& outcome) {
  std::vector<fabric::Fault> faults;
  if (!outcome) {
    faults.push_back({"New services, subscriptions and alias GUIDs would not survive a restart: " +
                      outcome.error().message});
  }
  faults_.update(fabric::Fault::Topic::registry_store, std::move(faults));
  if (!outcome) return save_after(kSaveRetryDelay);
  if (version != version_) save_after(kSaveDelay);
}

void RegistryKeeper::flush() {
  on_saved(version_, writer_->write(*registry_.all(), version_, now()));
}

}  // namespace weft::sa
