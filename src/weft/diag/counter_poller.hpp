#pragma once

#include <functional>
#include <list>
#include <memory>

#include "weft/diag/chart.hpp"
#include "weft/diag/counters.hpp"
#include "weft/mad/client.hpp"

namespace weft::diag {

struct PollOptions {
  /// A round begins this often, but the poller rests for at least as long as it works.
  Duration interval{};
  /// Hosts all call on a manager just after a bring-up.
  Duration first_delay = std::chrono::seconds(5);
  unsigned most_per_second = 10'000;
  std::size_t most_devices = 16;  // that are asked at once
  /// It then clears a counter once that has stuck at its highest value, and no other.
  bool may_clear = true;
};

/// Reads the counters of every cabled port, round after round, at a bounded rate and with one query
/// to a device at a time.
class CounterPoller {
 public:
  using OnRound = std::function<void(std::shared_ptr<const Counters>)>;

  CounterPoller(mad::Port& port, mad::Scheduler& scheduler, const PollOptions& options,
                OnRound on_round);
  ~CounterPoller();

  /// The fabric to poll from the next round on. Null ends the polling.
  void follow(std::shared_ptr<const Chart> chart);

  /// The next round goes on from these.
  void start_from(std::shared_ptr<const Counters> counters) { last_round_ = std::move(counters); }

  /// While held, it sends nothing.
  void hold(bool held) { held_ = held; }

 private:
  enum class Step : std::uint8_t { abilities, narrow, wide, clear };

  /// The polling of one node.
  struct Visit {
    PortRef port;
    Step step = Step::abilities;
    NodeCounters counters;
    CounterValues reading{};
    std::uint32_t stuck = 0;  // a bit for each Counter
    bool answered = false;
    mad::Ticket ticket;  // 0 while it waits for its turn
  };
  using Visits = std::list<Visit>;

  void begin_round();
  void tick();
  void pump();
  void begin_visit(NodeIndex node);
  bool advance_port(Visit& visit) const;
  mad::Message next_query(const Visit& visit) const;
  void send(Visits::iterator visit);
  bool take_reply(Visit& visit, const mad::Message& reply);
  bool finish_reading(Visit& visit);
  void end_visit(Visits::iterator visit, bool failed);
  void end_round();
  void abandon_round();

  mad::Port& port_;
  mad::Scheduler& scheduler_;
  PollOptions options_;
  OnRound on_round_;
  std::unique_ptr<mad::Client> client_;
  std::shared_ptr<const Chart> latest_chart_;
  std::shared_ptr<const Counters> last_round_ = std::make_shared<const Counters>();
  bool held_ = false;

  // For the round in progress.
  std::shared_ptr<const Chart> chart_;
  Counters round_;
  TimePoint round_start_;
  NodeIndex next_node_ = 0;
  unsigned allowance_ = 0;
  Visits visits_;

  mad::Timer timer_;
};

}  // namespace weft::diag
