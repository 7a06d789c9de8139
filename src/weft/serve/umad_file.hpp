#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "weft/serve/connection.hpp"
#include "weft/serve/machines.hpp"
#include "weft/serve/send_ring.hpp"
#include "weft/sim/hosts/mad_layer.hpp"

namespace weft::serve {

/// One open /dev/infiniband/umadN: the kernel's interface to programs, on top of its MAD layer.
/// Calls return 0 or an errno value.
class UmadFile {
 public:
  /// Also answers the client's `open`. Null if the server is out of descriptors or memory.
  static std::unique_ptr<UmadFile> open(sim::MadLayer& layer, QueuePairs queue_pairs,
                                        Connection& connection, std::uint64_t number);
  UmadFile(const UmadFile&) = delete;
  UmadFile& operator=(const UmadFile&) = delete;
  ~UmadFile();

  void drain_ring();
  int control(std::uint32_t code, std::string& argument);
  /// `bytes` are an ib_user_mad_hdr and a message.
  int write(std::string_view bytes);

 private:
  class Agent;
  static constexpr std::size_t kMaxAgents = 32;

  UmadFile(sim::MadLayer& layer, QueuePairs queue_pairs, Connection& connection, SendRing& ring);

  int send(const ib_user_mad_hdr& header, std::string_view message);
  int register_agent(const mad::Registration& registration, std::uint32_t qp,
                     std::string& argument);

  sim::MadLayer& layer_;
  QueuePairs queue_pairs_;
  Connection& connection_;
  SendRing& ring_;
  std::array<std::unique_ptr<Agent>, kMaxAgents> agents_;
};

}  // namespace weft::serve
