#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "weft/mad/client.hpp"
#include "weft/mad/recent_sightings.hpp"
#include "weft/mad/round_trips.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/mad/smp_window.hpp"

namespace weft::mad {

/// The inside of an SmpClient: the queues and windows in front of one Client per SMP class.
class SmpDispatcher : public std::enable_shared_from_this<SmpDispatcher> {
 public:
  using Handler = SmpClient::Handler;
  using RawCallback = SmpClient::RawCallback;

  struct Device;

  struct Request {
    SmpTarget target;
    wire::Method method;
    wire::AttributeId attribute;
    std::uint32_t modifier;
    RawCallback callback;  // empty for a probe
    std::array<std::uint8_t, wire::kSmpDataSize> data{};

    unsigned tries_spent = 0;  // before it went back into the queue

    TimePoint submitted;

    // From the time that it is sent.
    TimePoint sent;
    Device* device = nullptr;
    Ticket ticket;
    bool overdue = false;
    bool is_quick_try = false;
    std::uint64_t answers_before = 0;

    // Of the first try, which is the one that was lost if any was.
    SmpWindow::Generation generation = 0;
    bool had_company = false;
    unsigned quick_tries = 0;

    bool is_directed() const { return std::holds_alternative<wire::DirectedPath>(target.route); }
  };

  using Requests = std::list<Request>;

  struct Device {
    std::uint64_t key = 0;
    Requests queue;
    std::size_t in_flight = 0;
    std::uint64_t last_answer = 0;  // the value of answers_ that it caused
    Sighting heard;
    unsigned cautious_answers = 0;  // one request at a time until so many have come
    unsigned turns_in_a_row = 0;
    bool has_turn = false;  // it is in turns_
    bool probing = false;
    bool is_in_doubt = false;  // it has been silent, and must say who it is
    std::optional<TimePoint> busy_since;
    std::unique_ptr<Timer> pause;  // runs while a device that was Busy is left alone
  };

  SmpDispatcher(Scheduler& scheduler, const SmpOptions& options, Handler handler);

  Result<void> open(Port& port);
  /// Forgets all requests, without a word to their callbacks.
  void discard();
  void cancel_if(const std::function<bool(const Request&)>& is_unwanted);
  /// Unlike cancel_if(), it leaves the callbacks for later.
  void fail_if(const std::function<bool(const Request&)>& is_unwanted, Failure::Kind kind);
  std::vector<wire::DirectedPath> paths_silent_since(TimePoint time) const;
  void submit(Request&& request);
  Client& client_for(bool directed) const { return directed ? *directed_ : *by_lid_; }

  std::size_t pending() const { return pending_; }
  std::size_t window() const { return window_.size(); }
  bool is_window_full() const;
  SmpCounters counters() const;
  Scheduler& scheduler() const { return scheduler_; }

 private:
  void on_request(const Message& message);
  void offer_turn(Device& device);
  void fill_window();
  bool take_allowance();
  void send_next(Device& device);
  void on_response(Requests::iterator sent, const Reply<Message>& response);
  void on_answer(Device& device, const Request& request, const Message& response);
  void on_silence(Device& device, const Request& request);
  Duration timeout_for(const Request& request) const;
  unsigned tries_for(const Request& request) const;
  std::optional<Duration> quick_timeout_for(const Request& request) const;
  bool try_again_later(Request& request);
  void note_slow_set(const Request& request);
  bool wait_until_not_busy(Device& device);
  void complete(const RawCallback& callback, const Reply<wire::ByteSpan>& reply);
  void fail_soon(Requests& from, Requests::iterator request, Failure failure);
  void report_failures();
  TimePoint late_if_sent_by() const;
  void release_overdue();

  Scheduler& scheduler_;
  const SmpOptions options_;
  Handler handler_;
  bool discarded_ = false;
  std::unique_ptr<Client> by_lid_;
  std::unique_ptr<Client> directed_;

  std::unordered_map<std::uint64_t, Device> devices_;  // those with work
  RecentSightings idle_devices_{kQuickestReplug / 2};
  std::deque<Device*> turns_;
  Requests in_window_;  // oldest first
  Requests overdue_;    // presumed lost, and so no longer in the window
  std::deque<std::pair<RawCallback, Failure>> failures_;
  SmpWindow window_;
  RoundTrips round_trips_;
  std::map<std::pair<Guid, wire::AttributeId>, Duration> slow_sets_;  // timeouts, by port
  std::size_t pending_ = 0;
  std::uint64_t answers_ = 0;
  SmpCounters counters_;
  Timer overdue_timer_;
  TimePoint overdue_timer_due_;
  Timer failure_timer_;
  TimePoint next_allowance_;
  Timer pace_timer_;
};

}  // namespace weft::mad
