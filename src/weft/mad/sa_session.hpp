#pragma once

#include <map>
#include <memory>
#include <optional>

#include "weft/mad/sa_client.hpp"
#include "weft/mad/sa_subscriber.hpp"
#include "weft/wire/class_port_info.hpp"

namespace weft::mad {

/// The inside of an SaClient: where the SA is, what it can do, and the requests under way.
class SaSession : public std::enable_shared_from_this<SaSession> {
 public:
  using Callback = SaClient::Callback<SaRecords>;

  SaSession(Port& port, Scheduler& scheduler, SaOptions options);

  Result<void> open();
  Ticket submit(SaRequest request, Callback callback);
  /// Fails soon, without sending anything.
  Ticket reject(std::string why, Callback callback);
  bool cancel(Ticket ticket);
  void close();
  const ClientCounters& counters() const { return client_->counters(); }

  /// Reads the port afresh, and turns to a new manager if there is one. Zero if there is none.
  Lid find_manager();
  bool is_sa(const Address& address) const;
  /// For a request whose answer nobody will be there to hear.
  void send_unheeded(const SaRequest& request);

 private:
  struct Operation {
    explicit Operation(Scheduler& scheduler) : timer(scheduler) {}

    SaRequest request;
    Callback callback;
    TimePoint started;
    unsigned deferrals = 0;  // by busy or redirect
    unsigned timeouts = 0;
    std::uint64_t epoch = 0;  // of the address that it was last sent to
    Ticket in_flight;
    bool awaits_capabilities = false;
    Timer timer;
  };

  enum class Knowledge : std::uint8_t { none, asked, settled };

  Ticket add(SaRequest request, Callback callback);
  void attempt(Ticket ticket);
  void ask_for_capabilities();
  Message message_for(const SaRequest& request) const;
  bool port_does_rmpp() const;
  bool is_recently_heard() const;
  bool has_growing_timeout(const Operation& operation) const;
  Duration timeout(const Operation& operation) const;
  void on_response(Ticket ticket, Reply<Message>&& response);
  void on_timeout(Ticket ticket);
  void on_deferral(Ticket ticket, const Message& response);
  void finish_soon(Ticket ticket, Failure failure);
  void finish(Ticket ticket, Reply<SaRecords>&& outcome);

  Port& port_;
  Scheduler& scheduler_;
  const SaOptions options_;
  std::unique_ptr<Client> client_;
  bool open_ = true;

  Address manager_;
  std::optional<Address> redirection_;
  std::uint64_t epoch_ = 0;  // counts changes of address
  std::optional<TimePoint> last_heard_;
  Knowledge knowledge_ = Knowledge::none;
  std::optional<wire::ClassPortInfo> capabilities_;

  std::map<Ticket, Operation> operations_;
  std::uint64_t last_ticket_ = 0;
  std::optional<SaSubscriber> subscriber_;
};

}  // namespace weft::mad
