#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/mad/client.hpp"
#include "weft/wire/sa_match.hpp"
#include "weft/wire/sa_paths.hpp"
#include "weft/wire/sa_records.hpp"
#include "weft/wire/sa_services.hpp"

namespace weft::mad {

class SaSession;

struct SaOptions {
  Secret sm_key;  // for a trusted request
  Segmentation segmentation = Segmentation::automatic;
  std::size_t max_response_size = 64U << 20U;

  /// By default: the response time in the SA's ClassPortInfo, plus twice the subnet timeout.
  /// For a table that the port reassembles, that default doubles with each retry, up to 40 s.
  std::optional<Duration> timeout;
  std::uint8_t subnet_timeout = 18;  // as in PortInfo
  /// After these, a request is repeated only while the SA has been heard from within a minute.
  unsigned retries = 2;
  Duration give_up_after = std::chrono::seconds(240);

  /// If set, the client subscribes to every generic trap, and keeps subscribed across restarts of
  /// the port and changes of manager. Only one client on a port can. Notices are untrusted.
  std::function<void(const wire::Notice&)> on_notice;
  /// Tells the kinds of producer for which a subscription stands, whenever that changes.
  std::function<void(std::span<const wire::Producer>)> on_subscribed;
};

/// The untyped form of a request.
struct SaRequest {
  wire::Method method = wire::Method::get_table;
  wire::AttributeId attribute = 0;
  std::uint32_t modifier = 0;
  std::uint64_t mask = 0;
  std::vector<std::uint8_t> data;
  /// The size of a record of the answer, if it is known. It helps to tell one that is cut short.
  std::size_t record_size = 0;
};

/// The untyped form of an answer.
struct SaRecords {
  std::vector<std::uint8_t> data;  // a whole number of strides
  std::size_t stride = 1;

  std::size_t size() const { return data.size() / stride; }
  wire::ByteSpan operator[](std::size_t index) const { return {&data[index * stride], stride}; }
};

/// Asks the subnet administrator, following it when it is busy, redirects, or moves.
///
/// Each callback runs exactly once, never from within the call that it was given to, and may
/// destroy the client. A table without records is a success; any other refusal is `bad_status`.
class SaClient {
 public:
  template <class T>
  using Callback = std::function<void(Reply<T>&&)>;

  static Result<std::unique_ptr<SaClient>> open(Port& port, Scheduler& scheduler,
                                                SaOptions options = {});
  SaClient(const SaClient&) = delete;
  SaClient& operator=(const SaClient&) = delete;
  /// Calls close().
  ~SaClient();

  // The callback takes a Reply<Record>, or for a table a Reply<std::vector<Record>>.
  template <class Record>
  Ticket get(const wire::Query<Record>& query, std::type_identity_t<Callback<Record>> callback) {
    return submit(request_for(wire::Method::get, query), single(std::move(callback)));
  }
  template <class Record>
  Ticket set(const wire::Query<Record>& query, std::type_identity_t<Callback<Record>> callback) {
    return submit(request_for(wire::Method::set, query), single(std::move(callback)));
  }
  template <class Record>
  Ticket remove(const wire::Query<Record>& query, std::type_identity_t<Callback<Record>> callback) {
    return submit(request_for(wire::Method::remove, query), single(std::move(callback)));
  }
  template <class Record>
  Ticket get_table(const wire::Query<Record>& query,
                   std::type_identity_t<Callback<std::vector<Record>>> callback) {
    return submit(request_for(wire::Method::get_table, query), table(std::move(callback)));
  }

  /// Paths from any of up to 255 sources to any of up to 255 destinations.
  Ticket get_multi(wire::Query<wire::MultiPathRecord> query, std::span<const Gid> sources,
                   std::span<const Gid> destinations,
                   Callback<std::vector<wire::PathRecord>> callback);
  /// The nodes along a path.
  Ticket get_trace(const wire::Query<wire::PathRecord>& path,
                   Callback<std::vector<wire::TraceRecord>> callback);

  Ticket submit(SaRequest request, Callback<SaRecords> callback);

  /// Completes the request as cancelled, before returning. False if it had already completed.
  bool cancel(Ticket ticket);
  /// Cancels all that is pending, and unsubscribes.
  void close();

  const ClientCounters& counters() const;

 private:
  explicit SaClient(std::shared_ptr<SaSession> session);

  template <class Record>
  static SaRequest request_for(wire::Method method, const wire::Query<Record>& query) {
    return {.method = method,
            .attribute = Record::kId,
            .mask = query.mask,
            .data = {query.record.bytes.begin(), query.record.bytes.end()},
            .record_size = Record::kSize};
  }

  template <class Record>
  static Callback<SaRecords> single(Callback<Record> callback) {
    return [callback = std::move(callback)](Reply<SaRecords>&& records) {
      callback(records ? Reply<Record>(wire::decode<Record>(records->data))
                       : Reply<Record>(tl::unexpect, std::move(records.error())));
    };
  }

  template <class Record>
  static Callback<SaRecords> table(Callback<std::vector<Record>> callback) {
    return [callback = std::move(callback)](Reply<SaRecords>&& records) {
      if (!records) return callback(tl::unexpected(std::move(records.error())));
      std::vector<Record> typed(records->size());
      for (std::size_t i = 0; i < typed.size(); ++i) typed[i] = wire::decode<Record>((*records)[i]);
      callback(std::move(typed));
    };
  }

  std::shared_ptr<SaSession> session_;
};

// Shortcuts: the queries that most programs need, to be refined by with() if need be.

struct PathWishes {
  std::uint8_t count = 1;  // at most, up to 127
  std::optional<PKey> p_key;
  bool reversible = true;
  std::optional<wire::Mtu> least_mtu;
};

/// For get_table(), or with a count of 1 also for get().
wire::Query<wire::PathRecord> paths_between(const Gid& source, const Gid& destination,
                                            const PathWishes& wishes = {});
/// For get_table(): `wishes.count` paths to every port.
wire::Query<wire::PathRecord> paths_from(const Gid& source, const PathWishes& wishes = {});

/// For get_table().
wire::Query<wire::ServiceRecord> services_named(std::string_view name);
wire::Query<wire::ServiceRecord> services_with_id(std::uint64_t service_id);
/// For remove(): what identifies the service.
wire::Query<wire::ServiceRecord> service_identity(const wire::ServiceRecord& service);
/// For set(): all of the service. Its lease is endless unless it has one.
wire::Query<wire::ServiceRecord> service_offer(const wire::ServiceRecord& service);

/// For set() to join a group that exists, and for remove() to leave it.
wire::Query<wire::McMemberRecord> membership(
    const Gid& group, const Gid& port, std::uint8_t join_state = wire::join_state::kFullMember);
/// For set(): joins the group, creating it if need be. With a zero GID the SA picks one.
wire::Query<wire::McMemberRecord> new_group(const Gid& group, const Gid& port, PKey p_key,
                                            std::uint32_t q_key, std::uint8_t sl = 0);

}  // namespace weft::mad
