#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "weft/host/event_loop.hpp"
#include "weft/host/local_ports.hpp"
#include "weft/mad/port.hpp"

namespace weft::host {

struct QueuePairOptions {
  PortChoice port;
  PKey p_key = kDefaultPartition;
  /// Queue pair 1 talks only to those that have this one, which takes root.
  std::uint32_t q_key = mad::kGeneralQKey;
  std::uint32_t depth = 512;  // datagrams that the adapter holds, in each direction
};

/// A UD queue pair of the caller's own, through libibverbs, for raw datagrams.
class QueuePair {
 public:
  /// The data are valid during the call, which must not destroy the queue pair. Replies can go
  /// to `from` if the sender shares our Q_Key.
  using OnDatagram = std::function<void(const mad::Address& from, wire::ByteSpan data)>;

  static Result<std::unique_ptr<QueuePair>> open(EventLoop& loop, const QueuePairOptions& options,
                                                 OnDatagram on_datagram);
  virtual ~QueuePair() = default;

  virtual std::uint32_t number() const = 0;
  /// The port's MTU.
  virtual std::size_t max_datagram_size() const = 0;
  virtual mad::PortStatus status() const = 0;

  /// The P_Key is the queue pair's, not the address's. Datagrams wait while the adapter is full.
  virtual Result<void> send(const mad::Address& to, wire::ByteSpan data) = 0;

  /// A change of partition loses the datagrams that are in flight.
  virtual Result<void> set_keys(PKey p_key, std::uint32_t q_key) = 0;
};

/// MADs of any class but the SMPs', and the library's RMPP, on such a queue pair. It must outlive
/// its clients.
class VerbsPort : public mad::Port {
 public:
  static Result<std::unique_ptr<VerbsPort>> open(EventLoop& loop, const QueuePairOptions& options);

  virtual QueuePair& queue_pair() = 0;
};

}  // namespace weft::host
