#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "weft/mad/failure.hpp"
#include "weft/mad/message.hpp"
#include "weft/mad/port.hpp"
#include "weft/mad/scheduler.hpp"

namespace weft::mad {

class Engine;

/// Which requests a client's handler gets. Responses always go to the client that asked.
enum class Role : std::uint8_t {
  agent,    // all but what a manager gets
  manager,  // Traps, and in the SMP classes SMInfo
  both,
};

enum class Segmentation : std::uint8_t {
  automatic,  // by the port if it can, as the Linux kernel does, and otherwise by the library
  library,
  off,
};

/// How long to wait for a response or an ACK, and how often to send again.
struct Patience {
  Duration timeout = std::chrono::milliseconds(4100);
  unsigned retries = 3;
};

/// What peers can make the client hold. The excess gets STOP.
struct Quota {
  std::size_t transfers = 0;  // being received, being answered, or lingering
  std::size_t bytes = 0;      // received but not yet delivered
};

struct ClientOptions {
  wire::MgmtClass mgmt_class{};
  std::uint8_t class_version = 1;
  std::uint32_t oui = 0;  // required in classes 0x30 to 0x4F
  Role role = Role::both;
  /// If not empty, the handler gets these methods only, and other clients may serve the rest.
  std::vector<wire::Method> methods;
  Patience patience;

  Segmentation segmentation = Segmentation::automatic;
  std::uint32_t receive_window = 32;  // segments per ACK
  Duration max_receive_time = std::chrono::seconds(40);
  std::size_t max_message_size = 64U << 20U;
  Quota per_peer{.transfers = 8192, .bytes = 128U << 20U};
  Quota overall{.transfers = 65536, .bytes = 512U << 20U};
  /// If not, and the library does the segmentation, a request that comes by RMPP gets STOP.
  bool takes_segmented_requests = true;
};

struct RequestOptions {
  std::optional<Patience> patience;
  std::optional<std::size_t> max_response_size;
};

enum class Drop : std::uint8_t {
  truncated,
  bad_base_version,
  wrong_class,         // or class version, or OUI
  unmatched_response,  // late, repeated or forged
  unserved_request,
  bad_rmpp,
  stray_rmpp,  // well formed, but part of no transfer
  out_of_order,
  out_of_turn,  // part of a transaction, but not of its present phase
  duplicate,
  over_limit,
};

inline constexpr std::size_t kDropReasons = static_cast<std::size_t>(Drop::over_limit) + 1;

std::string_view name_of(Drop reason);

struct ClientCounters {
  std::uint64_t messages_sent = 0;  // accepted
  std::uint64_t messages_received = 0;
  std::uint64_t packets_sent = 0;
  std::uint64_t packets_received = 0;
  std::uint64_t retries = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t send_failures = 0;  // packets that the port refused
  std::uint64_t rmpp_errors = 0;    // transfers that either end broke off
  std::array<std::uint64_t, kDropReasons> drops{};

  // These tell the present, and return to zero.
  std::size_t active = 0;
  std::size_t lingering = 0;
  std::size_t reassembly_bytes = 0;

  std::uint64_t dropped(Drop reason) const { return drops[static_cast<std::size_t>(reason)]; }
};

/// Names a send for cancel(). It is never used twice by one client.
using Ticket = Id<struct TicketTag, std::uint64_t>;

/// One user of one management class on one port.
///
/// A send that returns an error was rejected, and never calls back. Every other send calls back
/// exactly once, and not before it has returned. A callback or handler may call anything, and may
/// destroy the client. All of this happens on the scheduler's thread.
class Client {
 public:
  /// Gets each whole request, which it may keep in order to respond later.
  using Handler = std::function<void(Message&& request)>;
  /// A response is a success whatever its status.
  using OnResponse = std::function<void(Reply<Message>&& response)>;
  using OnSent = std::function<void(const Reply<void>& outcome)>;

  /// Without a handler the client serves nothing, and any number of such can share a port.
  static Result<std::unique_ptr<Client>> open(Port& port, Scheduler& scheduler,
                                              const ClientOptions& options, Handler handler = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  /// Calls close().
  ~Client();

  /// Sends a request, by RMPP if need be, and completes with the whole response.
  Result<Ticket> request(Message message, OnResponse on_response,
                         const RequestOptions& options = {});

  /// Sends a message that awaits no response, with the data of `more` after its own. It completes
  /// on the final ACK if the library segments it, and otherwise once the port has it.
  Result<Ticket> send(Message message, OnSent on_sent = {}, Stream more = {});

  /// Sends make_response() with `data`: also TrapRepress and ReportResp. For an SA table,
  /// `record_size` is that of one record; it defaults to the size of all the data.
  Result<Ticket> respond(const Message& request, wire::Status status, wire::ByteSpan data = {},
                         std::optional<std::size_t> record_size = {});

  /// Completes the send as cancelled, before returning. False if it had already completed.
  bool cancel(Ticket ticket);

  /// Cancels all that is pending, in the order of sending, and leaves the port.
  void close();

  const ClientCounters& counters() const;

 private:
  explicit Client(std::shared_ptr<Engine> engine);

  std::shared_ptr<Engine> engine_;
};

}  // namespace weft::mad
