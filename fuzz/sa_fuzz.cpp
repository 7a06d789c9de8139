// Hosts of two tenants send anything at all to the subnet administrator of a simulated fabric,
// while cables are pulled and the manager restarts.
// Uses: daemon sim

#include <algorithm>
#include <array>

#include "input.hpp"
#include "sa/administered_fabric.hpp"

namespace weft::fuzz {
namespace {

using namespace std::chrono_literals;
using wire::Method;

constexpr Secret kManagementKey{0x6B65'7921'C0FF'EE11};
constexpr std::size_t kDataOffset = wire::layout_of(wire::MgmtClass::sa).data_offset;
constexpr std::size_t kHiddenHost = 6;
constexpr std::size_t kMostSteps = 64;

bool quotes(wire::ByteSpan packet, std::uint64_t number) {
  std::array<std::uint8_t, 8> bytes{};
  wire::write_bits(bytes.data(), 0, 64, number);
  return !std::ranges::search(packet, bytes).empty();
}

/// Hosts 1 to 3 are one tenant, and never have the SA key. They must not learn a key, or the GUID
/// of a host of the other tenant, unless somebody has put it into a request.
class Trial final : private mad::Port::Receiver {
 public:
  explicit Trial(Input& input) : input_(input) {
    net_.host.settings.m_key = kManagementKey;
    net_.host.settings.lmc = input.flag() ? 1 : 0;
    net_.set_policy(net_.two_tenants());
    net_.start();
    secrets_ = {kManagementKey.value, test::kSaKey.value, net_.guid(net_.hosts[kHiddenHost]).value};
    for (std::size_t host = 0; host < agents_.size(); ++host) {
      mad::Registration registration{.mgmt_class = wire::MgmtClass::sa,
                                     .class_version = wire::kSaClassVersion,
                                     .port_rmpp = host != 2};
      registration.methods.set(static_cast<std::size_t>(Method::report));
      ports_[host] = net_.network.open_port(net_.hosts[host]);
      Receiver& receiver = is_watched(host) ? static_cast<Receiver&>(*this) : deaf_;
      agents_[host] = ports_[host]->register_agent(registration, receiver).value();
    }
  }

  void run() {
    for (std::size_t step = 0; step < kMostSteps && !input_.empty(); ++step) {
      const std::uint8_t choice = input_.byte();
      if (choice < 240) {
        send(choice % agents_.size());
      } else {
        disturb(choice);
      }
    }
    net_.clock.run_for(100ms);
  }

 private:
  struct Deaf final : Receiver {
    void on_packet(const mad::Address& /*from*/, wire::ByteSpan /*packet*/) override {}
    void on_no_response(const wire::MadHeader& /*request*/) override {}
  };

  static bool is_watched(std::size_t host) { return host >= 1 && host <= 3; }

  void on_no_response(const wire::MadHeader& /*request*/) override {}
  void on_packet(const mad::Address& /*from*/, wire::ByteSpan packet) override {
    for (const std::uint64_t secret : secrets_) require(!quotes(packet, secret), "no secret leaks");
  }

  void disturb(std::uint8_t choice) {
    const fabric::PortRef port = net_.hosts[1 + input_.byte() % 7];
    switch (choice % 8) {
      case 0: net_.network.unlink(port); break;
      case 1: net_.network.relink(port); break;
      case 2: net_.network.reboot(port.node); break;
      case 3: net_.clock.run_for(2s); break;
      case 4:
        net_.host.kill();
        net_.start();
        break;
      default: net_.clock.run_for(5ms);
    }
  }

  /// Writes a real name somewhere, since no mutation would find one.
  void plant(wire::MutableByteSpan data, std::size_t sender) {
    const std::uint8_t choice = input_.byte();
    const fabric::PortRef port = net_.hosts[choice < 128 ? sender : choice % 8];
    std::uint8_t* place = &data[std::size_t{input_.byte()} % 92 * 2];
    switch (choice / 8 % 5) {
      case 0: return wire::write_field(place, 0, 16, net_.lid(port));
      case 1: return wire::write_field(place, 0, 16, net_.lid(net_.switches[choice % 8]));
      case 2: return wire::write_field(place, 0, 128, policy::broadcast_mgid(PKey(0x10)));
      default: return wire::write_field(place, 0, 128, net_.gid(port));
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

    const Duration wait = wire::is_response(header) ? Duration() : 1s;
    std::ignore =
        ports_[host]->send(agents_[host], {.remote_lid = net_.lid(net_.hosts[0])}, packet, wait);
    if ((options & 16U) == 0) net_.clock.run_for(200us);
  }

  Input& input_;
  test::AdministeredFabric net_;
  std::vector<std::uint64_t> secrets_;
  Deaf deaf_;
  std::array<mad::AgentId, 6> agents_;
  std::array<std::unique_ptr<mad::Port>, 6> ports_;
};

}  // namespace
}  // namespace weft::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weft::fuzz::Input input(data, size);
  weft::fuzz::Trial(input).run();
  return 0;
}
