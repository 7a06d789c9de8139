// Hosts of two tenants send anything at all to the subnet administrator of a simulated fabric,
// while cables are pulled and the manager restarts. Sweeps would take nearly all of the time, so
// every input meets a fresh administrator without its manager, and a few also the whole daemon.
// Uses: daemon sim

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "input.hpp"
#include "sa_replay.hpp"
#include "weft/base/parallel.hpp"

namespace weft::fuzz {
namespace {

using namespace std::chrono_literals;
using wire::Method;

constexpr std::size_t kDataOffset = wire::layout_of(wire::MgmtClass::sa).data_offset;
constexpr std::size_t kHiddenHost = 6;
constexpr std::size_t kMostSteps = 64;
constexpr std::size_t kMostRestarts = 2;
constexpr std::size_t kInputsPerLiveTrial = 256;

bool quotes(wire::ByteSpan packet, std::uint64_t number) {
  std::array<std::uint8_t, 8> bytes{};
  wire::write_bits(bytes.data(), 0, 64, number);
  return memmem(packet.data(), packet.size(), bytes.data(), bytes.size()) != nullptr;
}

/// Hosts 1 to 3 are one tenant, and never have the SA key. They must not learn a key, or the GUID
/// of a host of the other tenant, unless somebody has put it into a request.
class Trial {
 public:
  Trial(Input input, const Recording& names, Stage& stage)
      : input_(input),
        names_(names),
        stage_(stage),
        secrets_{kManagementKey.value, test::kSaKey.value,
                 names.host_gids[kHiddenHost].guid.value} {
    stage.on_packet = [this](std::size_t host, wire::ByteSpan packet) {
      if (!is_watched(host)) return;
      for (const std::uint64_t secret : secrets_)
        require(!quotes(packet, secret), "no secret leaks");
    };
  }

  void run() {
    for (std::size_t step = 0; step < kMostSteps && !input_.empty(); ++step) {
      const std::uint8_t choice = input_.byte();
      if (choice < 240) {
        send(choice % kSenders);
      } else {
        disturb(choice);
      }
    }
    stage_.run_for(100ms);
  }

 private:
  static bool is_watched(std::size_t host) { return host >= 1 && host <= 3; }

  void disturb(std::uint8_t choice) {
    const std::size_t host = 1 + input_.byte() % (kHosts - 1);
    switch (choice % 8) {
      case 0: return stage_.befall(Mishap::unlink, host);
      case 1: return stage_.befall(Mishap::relink, host);
      case 2: return stage_.befall(Mishap::reboot, host);
      case 3: return stage_.run_for(2s);
      case 4: return ++restarts_ <= kMostRestarts ? stage_.restart_manager() : void();
      default: return stage_.run_for(5ms);
    }
  }

  /// Writes a real name somewhere, since no mutation would find one.
  void plant(wire::MutableByteSpan data, std::size_t sender) {
    const std::uint8_t choice = input_.byte();
    const std::size_t host = choice < 128 ? sender : choice % kHosts;
    std::uint8_t* place = &data[std::size_t{input_.byte()} % 92 * 2];
    switch (choice / 8 % 5) {
      case 0: return wire::write_field(place, 0, 16, names_.host_lids[host]);
      case 1: return wire::write_field(place, 0, 16, names_.switch_lids[choice % kHosts]);
      case 2: return wire::write_field(place, 0, 128, policy::broadcast_mgid(PKey(0x10)));
      default: return wire::write_field(place, 0, 128, names_.host_gids[host]);
    }
  }

  void send(std::size_t host) {
    wire::MadHeader header;
    header.set_base_version(wire::kBaseVersion);
    header.set_mgmt_class(wire::MgmtClass::sa);
    header.set_class_version(wire::kSaClassVersion);
    header.set_method(input_.one_of({Method::get_table, Method::get, Method::set, Method::remove,
                                     Method::get_multi, Method::report_response, Method{0x33}}));
    header.set_attribute_id(
        input_.one_of<wire::AttributeId>({0x11, 0x12, 0x13, 0x14, 0x15, 0x17, 0x18, 0x20, 0x30,
                                          0x31, 0x33, 0x35, 0x36, 0x38, 0x3A, 0xF3, 1, 2, 3}));
    header.set_transaction_id(input_.byte());
    std::array<std::uint8_t, wire::kMadSize> packet{};
    std::ranges::copy(header.bytes, packet.begin());

    const std::uint8_t options = input_.byte();
    if ((options & 1U) != 0) std::ranges::copy(input_.bytes(16), &packet[20]);  // modifier and RMPP
    std::ranges::copy(input_.bytes(8), std::reverse_iterator(&packet[kDataOffset]));  // the mask
    std::ranges::copy(input_.bytes(input_.byte() % 201), &packet[kDataOffset]);
    for (unsigned i = options >> 6U; i > 0; --i)
      plant(std::span(packet).subspan(kDataOffset), host);
    std::erase_if(secrets_, [&](std::uint64_t secret) { return quotes(packet, secret); });
    const bool trusted = (options & 2U) != 0 && !is_watched(host);
    wire::write_bits(&packet[36], 0, 64, trusted ? test::kSaKey.value : options >> 2U & 3U);

    std::optional<Gid> source;
    if ((options & 32U) != 0) source = names_.host_gids[input_.flag() ? kSenders - 1 : host];
    stage_.send(host, packet, source);
    if ((options & 16U) == 0) stage_.run_for(200us);
  }

  Input input_;
  const Recording& names_;
  Stage& stage_;
  std::vector<std::uint64_t> secrets_;
  std::size_t restarts_ = 0;
};

const Recording& recording_of(Setup setup) {
  static std::map<Setup, Recording> recordings;
  return recordings.try_emplace(setup, setup).first->second;
}

/// By a hash, so that a crash can be replayed and the fuzzer cannot learn to ask for slow trials.
bool gets_live_trial(std::string_view bytes) {
  return std::hash<std::string_view>()(bytes) % kInputsPerLiveTrial == 0;
}

}  // namespace
}  // namespace weft::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace weft::fuzz;
  // Under ASan, starting a thread takes longer than routing this fabric.
  weft::set_worker_count(1);
  Input input(data, size);
  const Setup setup = input.one_of({Setup::plain, Setup::two_lids_a_port, Setup::hardened});
  const Recording& recording = recording_of(setup);
  ReplayStage replay(recording);
  Trial(input, recording, replay).run();
  if (gets_live_trial({reinterpret_cast<const char*>(data), size})) {
    LiveStage live(setup);
    Trial(input, recording, live).run();
  }
  return 0;
}
