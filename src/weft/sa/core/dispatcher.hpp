#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <utility>

#include "weft/base/log.hpp"
#include "weft/mad/client.hpp"
#include "weft/sa/core/counters.hpp"
#include "weft/sa/core/gate.hpp"
#include "weft/sa/core/request.hpp"
#include "weft/sa/core/request_queue.hpp"
#include "weft/sa/core/table_scan.hpp"

namespace weft::sa {

/// One port's Sets and Deletes arrive in the order sent, and before any query that it sent after
/// them. What a handler refers to must stay alive while it can be called.
using Handler = std::function<Answer(const Request&)>;

/// Takes requests from the wire, passes each to its handler in a fair order, and sends the answer.
class Dispatcher {
 public:
  static constexpr std::size_t kScansPerPort = 64;

  Dispatcher(mad::Scheduler& scheduler, const Devices& devices, Log& log);

  Result<void> open(mad::Port& port, mad::Segmentation segmentation);
  mad::Client& client() { return *client_; }

  void set_key(Secret key) { gate_.set_key(key); }

  /// Without a view, requests are ignored and those held are forgotten.
  void set_view(std::shared_ptr<const SubnetView> view);

  void set_multicast(const MulticastSource& source) { multicast_ = &source; }

  /// What nobody serves is refused.
  void serve(wire::AttributeId attribute, std::initializer_list<wire::Method> methods,
             const Handler& handler);
  void serve_queries(wire::AttributeId attribute, const Handler& handler) {
    serve(attribute, {wire::Method::get, wire::Method::get_table}, handler);
  }

  /// Answers a request for which the handler returned Answer::later(). Until then repeats of it
  /// are dropped, and the port's later requests go on. Does nothing if the request is forgotten.
  void complete(RequestId id, Answer answer);

  /// It has gone, and its last change must not be taken for a repeat if it comes back.
  void forget(const Sender& sender) { last_changes_.erase(sender); }

  Counters counters() const;

 private:
  struct Scan {
    Held request;
    TableScan table;
  };

  /// A port's last change, to answer its repeat in the same way if the first answer was lost.
  struct LastChange {
    Held request;
    Answer answer;
  };

  void take_in(mad::Message&& message);
  void wake();
  void work();
  void dispatch(Held&& held);
  Answer ask_handler(const Request& request) const;
  const Answer* earlier_answer(const Held& held) const;
  void conclude(Held&& held, Answer&& answer);
  void begin_scan(Held&& held, Answer&& table);
  void advance_a_scan();
  void end_scan(Scan&& scan);
  void reply(const Held& held, Answer&& answer, mad::Stream more = {});
  void stream(mad::Message&& response, mad::Stream more);
  void watch_load();

  mad::Scheduler& scheduler_;
  Log& log_;
  Gate gate_;
  std::shared_ptr<const SubnetView> view_;
  const MulticastSource* multicast_ = nullptr;
  std::map<std::pair<wire::AttributeId, wire::Method>, Handler> handlers_;

  RequestQueue queue_;
  std::map<Sender, std::list<Scan>> scans_;
  Sender last_scanned_;
  std::map<RequestId, Held> deferred_;
  tsl::robin_map<Sender, std::unique_ptr<LastChange>, SenderHash> last_changes_;
  RequestId last_id_;

  Counters counters_;
  std::uint64_t shed_when_logged_ = 0;
  mad::Timer work_timer_;
  mad::Timer load_timer_;
  std::unique_ptr<mad::Client> client_;
};

}  // namespace weft::sa
