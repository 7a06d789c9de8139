#include "weft/app/sm/key_export.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>

#include "weft/app/config/key_files.hpp"
#include "weft/base/text.hpp"
#include "weft/sm/keys/neighbor_ledger.hpp"

namespace weft::app {
namespace {

/// By file name. OpenSM's reader needs the empty line after each entry.
std::map<std::string, std::string> key_file_texts(const fabric::Subnet& subnet) {
  const Inventory& inventory = subnet.inventory;
  std::string keys;
  std::string lids;
  std::string neighbors;
  for (NodeIndex node = 0; node < inventory.nodes.size(); ++node) {
    for (const PortRef ref : inventory.sockets(node, 0)) {
      const fabric::PortRecord& port = inventory.port(ref);
      if (const PortRef peer = inventory.peer(ref)) {
        const sm::CableEnd far = sm::cable_end(inventory, peer);
        neighbors += fmt::format("{:#018x}:{} {:#018x}:{}\n\n",
                                 sm::cable_end(inventory, ref).port_guid.value, ref.number,
                                 far.port_guid.value, far.number);
      }
      if (inventory.endport_of(ref) != ref || !port.read) continue;
      keys += fmt::format("{:#018x} {:#018x}\n\n", port.guid.value, port.info.m_key().value);
      if (const unsigned lid = port.info.lid().value; lid != 0) {
        lids += fmt::format("{:#018x} {:#06x} {:#06x}\n\n", port.guid.value, lid,
                            lid + (1U << port.info.lmc()) - 1);
      }
    }
  }
  return {{"guid2mkey", keys}, {"guid2lid", lids}, {"neighbors", neighbors}};
}

}  // namespace

struct KeyExport::Files {
  Result<void> write(const fabric::Subnet& subnet, bool is_last = false) {
    const std::scoped_lock lock(mutex);
    if (std::exchange(is_closed, is_closed || is_last)) return {};
    if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST)
      return fail("cannot create {}: {}", folder, std::strerror(errno));
    for (const auto& [name, text] : key_file_texts(subnet)) {
      const std::size_t digest = std::hash<std::string>()(text);
      if (digests[name] == digest) continue;
      if (auto written = write_private_file(folder + "/" + name, text); !written) return written;
      digests[name] = digest;
    }
    return {};
  }

  std::string folder;
  std::mutex mutex;
  bool is_closed = false;  // to background work that comes late, with an older subnet
  std::map<std::string, std::size_t> digests;  // of what is on disk
};

void KeyExport::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                           const std::shared_ptr<const sm::Plan>& plan) {
  if (folder_.empty() || plan->lost_trunks) return;
  if (!files_) {
    // Files from an earlier run must not go on showing keys that ports no longer have.
    struct stat unused{};
    if (!plan->m_keys.scheme.is_per_port && stat(folder_.c_str(), &unused) != 0) return;
    files_ = std::make_shared<Files>();
    files_->folder = folder_;
  }
  latest_ = subnet;
  if (!is_writing_) write_latest();
}

void KeyExport::write_latest() {
  is_writing_ = true;
  const auto written = std::make_shared<Result<void>>();
  scheduler_.run_in_background(
      [written, files = files_, subnet = latest_] { *written = files->write(*subnet); },
      [this, written, subnet = latest_] {
        is_writing_ = false;
        if (!std::exchange(has_failed_, !*written) && has_failed_)
          log_.warning("The key files for other tools are out of date: {}",
                       written->error().message);
        if (latest_ != subnet) return write_latest();
        latest_.reset();
      });
}

void KeyExport::flush() {
  if (latest_) std::ignore = files_->write(*latest_, true);
}

}  // namespace weft::app
