#pragma once

#include <array>
#include <deque>

#include "weft/mad/sa_client.hpp"

namespace weft::mad {

/// Keeps an SaSession subscribed to every generic trap, and passes the Reports on.
class SaSubscriber {
 public:
  SaSubscriber(SaSession& session, Scheduler& scheduler, const SaOptions& options);

  void on_report(Client& client, const Message& report);
  /// Unsubscribes.
  void stop();

 private:
  struct Subscription {
    wire::Producer producer;
    bool stands = false;
    bool asked = false;
  };

  void check();
  void subscribe(Subscription& subscription);
  void announce();

  SaSession& session_;
  const SaOptions& options_;
  std::array<Subscription, 4> subscriptions_{{{wire::Producer::adapter},
                                              {wire::Producer::switch_node},
                                              {wire::Producer::router},
                                              {wire::Producer::class_manager}}};
  std::vector<wire::Producer> announced_;
  std::deque<std::uint64_t> recent_reports_;  // their transaction IDs
  Lid manager_;
  unsigned checks_ = 0;
  bool stopped_ = false;
  Timer timer_;
};

}  // namespace weft::mad
