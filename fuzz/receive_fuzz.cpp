// The receive path of every kind of client, with transactions of every kind under way. Most
// packets are plausible answers to what the client sent, then damaged, so that they get deep.
//
// Uses: mad sim

#include <map>
#include <memory>

#include "input.hpp"
#include "support/scripted_port.hpp"
#include "weft/mad/capture.hpp"
#include "weft/mad/rmpp.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/sim/time/virtual_scheduler.hpp"
#include "weft/wire/sm_info.hpp"

namespace {

using namespace weft;
using namespace std::chrono_literals;
using fuzz::require;
using wire::Method;
using wire::MgmtClass;
using wire::RmppType;

constexpr std::size_t kMostSteps = 200;
constexpr std::uint32_t kOui = 0x00'1405;
constexpr mad::Quota kPerPeer{.transfers = 3, .bytes = 1500};
constexpr mad::Quota kOverall{.transfers = 5, .bytes = 2500};

/// Declared first, so that it outlasts the callbacks that closing a client runs.
struct Ledger {
  std::size_t open() {
    completions.push_back(0);
    return completions.size() - 1;
  }
  void complete(std::size_t entry) { require(++completions[entry] == 1, "one completion"); }

  std::vector<int> completions;
};

class Rig {
 public:
  explicit Rig(fuzz::Input& input) : input_(input) {
    port_.does_rmpp = input.byte() % 4 == 0;
    mgmt_class_ = input.one_of({MgmtClass{0x30}, MgmtClass::sa, MgmtClass::device,
                                MgmtClass::baseboard, MgmtClass::directed_smp, MgmtClass{0x09}});
    mad::Port& port = input.byte() % 8 == 0 ? static_cast<mad::Port&>(capture_) : port_;
    switch (input.byte() % 4) {
      case 0: open_smp_client(port); break;
      case 1: open_sa_client(port); break;
      default: open_client(port);
    }
  }

  void step() {
    switch (input_.byte() % 8) {
      case 0: start(); break;
      case 1: scheduler_.run_for(input_.one_of<Duration>({0ms, 30ms, 130ms, 1s, 5s})); break;
      case 2: interfere(); break;
      default: inject(); break;
    }
    if (!client_) return;
    require(client_->counters().reassembly_bytes <= kOverall.bytes, "bytes within the quota");
    require(client_->counters().lingering <= kOverall.transfers, "entries within the quota");
  }

  void end() {
    if (client_) {
      scheduler_.run();
      const mad::ClientCounters& counters = client_->counters();
      require(counters.active + counters.lingering + counters.reassembly_bytes == 0, "all gone");
    }
    if (smps_) scheduler_.run();
    if (sa_) sa_->close();
    for (const int count : ledger_.completions) require(count == 1, "every send completes");
    require(scheduler_.pending() == 0, "no timer is left");
  }

 private:
  void open_client(mad::Port& port) {
    const auto serve = [this](mad::Message&& request) {
      const std::vector<std::uint8_t> data(input_.byte() * 4U);
      static_cast<void>(client_->respond(request, wire::Status::ok, data));
    };
    client_ = mad::Client::open(port, scheduler_,
                                {.mgmt_class = mgmt_class_,
                                 .oui = kOui,
                                 .patience = {100ms, 1},
                                 .receive_window = 2,
                                 .max_message_size = 1100,
                                 .per_peer = kPerPeer,
                                 .overall = kOverall},
                                serve)
                  .value();
  }

  void open_smp_client(mad::Port& port) {
    mgmt_class_ = input_.one_of({MgmtClass::smp, MgmtClass::directed_smp});
    smps_ = mad::SmpClient::open(port, scheduler_, {.window = 3, .retries = 2},
                                 [this](const mad::SmpRequest& request) {
                                   smps_->respond(request, request.attribute<wire::SmInfo>());
                                 })
                .value();
  }

  void open_sa_client(mad::Port& port) {
    mgmt_class_ = MgmtClass::sa;
    sa_ = mad::SaClient::open(port, scheduler_, {.timeout = 1s, .on_notice = [](const auto&) {}})
              .value();
  }

  mad::Address address() {
    mad::Address address{.remote_lid = Lid(1 + input_.byte() % 3)};
    if (input_.byte() % 8 == 1) address.global = {.remote_gid = {1, Guid(input_.byte() % 2)}};
    return address;
  }

  void start() {
    const std::size_t entry = ledger_.open();
    const auto done = [this, entry](const auto& /*reply*/) { ledger_.complete(entry); };
    if (smps_) {
      const auto target = input_.flag() ? mad::SmpTarget(Lid(1)) : wire::DirectedPath().then(1);
      smps_->submit(target, Method::get, input_.byte(), 0, {}, done);
    } else if (sa_) {
      tickets_.push_back(
          sa_->submit({.method = input_.one_of({Method::get, Method::get_table, Method::get_multi}),
                       .attribute = input_.byte(),
                       .data = std::vector<std::uint8_t>(input_.byte()),
                       .record_size = input_.byte()},
                      done));
    } else {
      mad::Message message = mad::make_request(address(), static_cast<Method>(input_.byte()), 1);
      message.data.resize(input_.byte() * 4U);
      const auto ticket = input_.flag() ? client_->request(std::move(message), done)
                                        : client_->send(std::move(message), done);
      ticket ? tickets_.push_back(*ticket) : ledger_.complete(entry);
    }
  }

  void interfere() {
    const std::uint8_t choice = input_.byte();
    if (choice % 4 == 0) port_.refuses = !port_.refuses;
    if (choice % 4 == 1 && !port_.sent.empty()) {
      port_.receiver(mgmt_class_)->on_no_response(wire::decode<wire::MadHeader>(earlier().bytes));
    }
    if (choice % 4 == 2 && smps_) smps_->cancel_all();
    if (choice % 4 == 2 && !tickets_.empty()) {
      const mad::Ticket ticket = tickets_[input_.byte() % tickets_.size()];
      sa_ ? sa_->cancel(ticket) : client_->cancel(ticket);
    }
    if (choice % 4 == 3) port_.state.sm_lid = Lid(input_.byte() % 3);
  }

  const test::ScriptedPort::Sent& earlier() {
    return port_.sent[port_.sent.size() - 1 - input_.byte() % port_.sent.size()];
  }

  /// A fresh request, or something that answers an earlier packet.
  wire::RmppPacket opening(mad::Address& from) {
    if (input_.flag() && !port_.sent.empty()) {
      const test::ScriptedPort::Sent& sent = earlier();
      from = sent.to;
      wire::RmppPacket packet = sent.packet();
      packet.set_method(wire::flip_response_bit(packet.method()));
      return packet;
    }
    from = address();
    wire::RmppPacket packet;
    packet.set_base_version(wire::kBaseVersion);
    packet.set_mgmt_class(mgmt_class_);
    packet.set_class_version(sa_ ? wire::kSaClassVersion : 1);
    packet.set_method(input_.one_of({Method::get, Method::set, Method::trap, Method::report}));
    packet.set_transaction_id(input_.byte() % 8);
    packet.set_attribute_id(input_.byte());
    wire::write_bits(&packet.bytes[wire::RmppHeader::kSize], 8, 24, kOui);
    return packet;
  }

  void inject() {
    mad::Address from;
    wire::RmppPacket packet = opening(from);
    const auto type = input_.one_of({RmppType::data, RmppType::data, RmppType::ack, RmppType::none,
                                     RmppType::stop, RmppType::abort});
    packet.set_active(type != RmppType::none);
    packet.set_rmpp_version(wire::kRmppVersion);
    packet.set_rmpp_type(type);
    packet.set_segment(input_.byte() % 8);
    packet.set_first(packet.segment() == 1);
    packet.set_last(input_.flag());
    const std::uint32_t small = input_.byte();
    packet.set_payload_length(small + input_.byte() % 8 * mad::kSegmentPayload);
    for (int damage = input_.byte() % 4; damage > 0; --damage) {
      const std::uint8_t place = input_.byte();
      packet.bytes[place] = input_.byte();
    }
    // In a block of its own size, so that ASan sees any read beyond it.
    std::vector<std::uint8_t> bytes(packet.bytes.begin(), packet.bytes.end());
    if (input_.byte() % 8 == 1) bytes.resize(input_.byte() * 3U);
    bytes.shrink_to_fit();
    port_.inject(from, bytes);
  }

  fuzz::Input& input_;
  Ledger ledger_;
  sim::VirtualScheduler scheduler_;
  test::ScriptedPort port_;
  mad::CapturingPort capture_{port_, scheduler_, {}, [](wire::ByteSpan) {}};
  MgmtClass mgmt_class_{};
  std::vector<mad::Ticket> tickets_;
  std::unique_ptr<mad::Client> client_;
  std::unique_ptr<mad::SmpClient> smps_;
  std::unique_ptr<mad::SaClient> sa_;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::Input input(data, size);
  Rig rig(input);
  for (std::size_t steps = 0; steps < kMostSteps && !input.empty(); ++steps) rig.step();
  rig.end();
  return 0;
}
